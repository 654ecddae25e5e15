/** This machine's hardware and limits, as entries of a trace's environment. */
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { findAdapter } from "../../kernels/webgpu/gpu";
import { assetPath } from "../assets";
import { bytesText, type LaneInfo } from "../protocol";

export const cpuEntries = { name: "cpu", memory: "cpu memory", threads: "cpu threads" };

const limitEntries = {
  maxBufferSize: "webgpu buffer size",
  maxStorageBufferBindingSize: "webgpu binding size",
  maxStorageBuffersPerShaderStage: "webgpu bindings",
  maxComputeWorkgroupsPerDimension: "webgpu workgroups",
  maxComputeInvocationsPerWorkgroup: "webgpu workgroup threads",
  maxComputeWorkgroupStorageSize: "webgpu workgroup memory",
};

export const webGpuEntries = { name: "webgpu", ...limitEntries };

export function cpuEnvironment({ hardware }: LaneInfo): Record<string, string> {
  return {
    [cpuEntries.name]: hardware,
    [cpuEntries.memory]: bytesText(os.totalmem()),
    [cpuEntries.threads]: String(os.availableParallelism()),
  };
}

/** Kept for good, as Dawn crashes if an instance is collected before what came from it. */
let instance: GPU | undefined;
let limits: Promise<Record<string, string>> | undefined;

async function readLimits(): Promise<Record<string, string>> {
  const library = path.resolve(assetPath("dawn/dawn.node"));
  const dawn = createRequire(library)(library) as { create(flags: string[]): GPU };
  instance = dawn.create([]);
  const adapter = await findAdapter(instance);
  const entries = Object.entries(limitEntries).map(([limit, entry]) => {
    const figure = adapter.limits[limit as keyof typeof limitEntries];
    return [entry, limit.endsWith("Size") ? bytesText(figure) : figure.toLocaleString("en")];
  });
  return Object.fromEntries(entries) as Record<string, string>;
}

/** Only once the webgpu lane is open, which shows that Dawn is safe to load. */
export async function webGpuEnvironment({ hardware, software }: LaneInfo) {
  // Limits that cannot be read are left out, and are no reason to stop the run.
  limits ??= readLimits().catch(() => ({}));
  return {
    [webGpuEntries.name]: software ? `${hardware} (software)` : hardware,
    ...(await limits),
  };
}
