/** A program that says whether this Node can read a buffer back from a GPU. */
import fs from "node:fs";
import { createRequire } from "node:module";
import { findAdapter } from "../../kernels/webgpu/gpu";
import { assetPath } from "../assets";
import { type Readback, READBACK_MARK } from "./readback";

const OLDEST_NODE = 20;
const WORD = 0x5eed_1e55;

interface Dawn {
  create(options: string[]): GPU;
  globals: { GPUBufferUsage: Record<string, number>; GPUMapMode: Record<string, number> };
}

/** Dawn crashes if its instance is collected while in use. */
let instance: GPU;

/** Exits at once: cleaning up after a refused readback aborts the process. */
function finish(outcome: Readback["outcome"], detail = ""): never {
  fs.writeSync(1, `\n${READBACK_MARK}${outcome}: ${detail.replaceAll("\n", " ")}\n`);
  process.exit(0);
}

function loadDawn(): Dawn {
  try {
    return createRequire(__filename)(assetPath("dawn/dawn.node")) as Dawn;
  } catch (error) {
    finish("no dawn", (error as Error).message.split("\n")[0]);
  }
}

async function readBack(): Promise<void> {
  if (process.versions.electron) finish("failed", "it is Electron, not Node.js");
  if (Number.parseInt(process.versions.node) < OLDEST_NODE) {
    finish("failed", `it is version ${process.versions.node}`);
  }
  const dawn = loadDawn();
  const { GPUBufferUsage: usage, GPUMapMode: mode } = dawn.globals;
  instance = dawn.create([]);
  const adapter = await findAdapter(instance).catch(() => finish("no adapter"));
  const device = await adapter.requestDevice().catch((error: Error) => {
    finish("no adapter", error.message);
  });
  const buffer = device.createBuffer({ size: 4, usage: usage.COPY_DST | usage.MAP_READ });
  device.queue.writeBuffer(buffer, 0, Uint32Array.of(WORD));
  await buffer.mapAsync(mode.READ);
  const [word] = new Uint32Array(buffer.getMappedRange());
  if (word !== WORD) finish("no adapter", "the adapter gave back wrong bytes");
  finish("works");
}

readBack().catch((error: Error) => {
  finish("failed", `it cannot read results back from the GPU (${error.message})`);
});
