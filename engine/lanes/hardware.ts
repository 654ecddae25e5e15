/** This machine's hardware and limits, as entries of a trace's environment. */
import os from "node:os";
import type { Gpu } from "../../kernels/webgpu/gpu";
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

export function webGpuEnvironment({ hardware, software, limits }: Gpu): Record<string, string> {
  const entries = Object.entries(limitEntries).map(([limit, entry]): [string, string] => {
    const figure = limits[limit as keyof typeof limitEntries];
    return [entry, limit.endsWith("Size") ? bytesText(figure) : figure.toLocaleString("en")];
  });
  const name = software ? `${hardware} (software)` : hardware;
  return { [webGpuEntries.name]: name, ...Object.fromEntries(entries) };
}
