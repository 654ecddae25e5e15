/** Chooses the Node that the engine runs on. Dawn cannot read results back inside Electron. */
import fs from "node:fs";
import path from "node:path";
import type { Notice } from "../protocol";
import { type Readback, testReadback } from "./readback";

const NODE_SETTING = "tensorSleuth.nodePath";
const SWIFTSHADER_MANIFEST = "vk_swiftshader_icd.json";
const isWindows = process.platform === "win32";

export interface EngineNode {
  executable: string;
  /** Added to the environment. */
  variables: Record<string, string>;
  noGpu: Notice | null;
}

export function hostNode(noGpu: Notice): EngineNode {
  return { executable: process.execPath, variables: {}, noGpu };
}

function nodesOnPath(): string[] {
  // A relative entry would run whatever a workspace holds under that name.
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter(path.isAbsolute);
  const files = folders.map((folder) => path.join(folder, isWindows ? "node.exe" : "node"));
  return files.filter((file) => fs.existsSync(file));
}

/** Best first, and each program once. */
export function candidateNodes(nodePath: string | undefined): string[] {
  const own = process.versions.electron ? [] : [process.execPath];
  const byRealPath = new Map<string, string>();
  for (const file of [...(nodePath ? [nodePath] : []), ...own, ...nodesOnPath()]) {
    const realPath = fs.existsSync(file) ? fs.realpathSync(file) : file;
    if (!byRealPath.has(realPath)) byRealPath.set(realPath, file);
  }
  return [...byRealPath.values()];
}

/** Desktop VS Code ships a software Vulkan driver and its loader beside its executable. */
function swiftShaderVariables(): Record<string, string> | null {
  const folder = path.dirname(process.execPath);
  const manifest = path.join(folder, SWIFTSHADER_MANIFEST);
  if (!fs.existsSync(manifest)) return null;
  const searchPath = isWindows ? "PATH" : "LD_LIBRARY_PATH";
  return {
    VK_ICD_FILENAMES: manifest,
    VK_DRIVER_FILES: manifest,
    [searchPath]: [process.env[searchPath], folder].filter(Boolean).join(path.delimiter),
  };
}

function noAdapter({ detail }: Readback): Notice {
  const software =
    process.platform === "linux" ? ", or a software one such as Mesa's lavapipe" : "";
  return {
    message: `There is no webgpu lane, because no GPU adapter was found${detail && ` (${detail})`}.`,
    remedy: `Install or update your GPU's ${software && "Vulkan "}driver${software}.`,
  };
}

function noDawn({ detail }: Readback): Notice {
  const needs = isWindows ? "the Visual C++ runtime" : "glibc 2.34 or newer on Linux";
  return {
    message: `There is no webgpu lane, because Dawn, the WebGPU library, does not load: ${detail}.`,
    remedy: `Install the build of Tensor Sleuth for this platform. Dawn needs ${needs}.`,
  };
}

function noUsableNode(refused: Map<string, Readback>): Notice {
  const reasons = [...refused].map(([executable, { detail }]) => ` ${executable}: ${detail}.`);
  const editor = process.versions.electron ? " The editor's own runtime cannot use the GPU." : "";
  return {
    message: `There is no webgpu lane, because no usable Node.js was found.${editor}${reasons.join("")}`,
    remedy: `Install Node.js 20 or newer, and put it on PATH or name it in the setting ${NODE_SETTING}.`,
  };
}

export async function chooseNode(candidates: string[], signal: AbortSignal): Promise<EngineNode> {
  const refused = new Map<string, Readback>();
  for (const executable of candidates) {
    const readback = await testReadback(executable, {}, signal);
    if (readback.outcome === "works") return { executable, variables: {}, noGpu: null };
    if (readback.outcome !== "no adapter") {
      refused.set(executable, readback);
      continue;
    }
    const variables = swiftShaderVariables();
    const second = variables && (await testReadback(executable, variables, signal));
    if (variables && second?.outcome === "works") return { executable, variables, noGpu: null };
    if (second?.outcome !== "failed")
      return { executable, variables: {}, noGpu: noAdapter(readback) };
    refused.set(executable, second);
  }
  const unloadable = [...refused.values()].find(({ outcome }) => outcome === "no dawn");
  return hostNode(unloadable ? noDawn(unloadable) : noUsableNode(refused));
}
