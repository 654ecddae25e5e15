import type { EngineLanes } from "../lanes/engine-lanes";
import type { TraceFolder } from "../trace/trace-folder";

export interface Repro {
  files: { name: string; bytes: Uint8Array }[];
  notes: string[];
}

export async function writeRepro(
  _folder: TraceFolder,
  _lanes: EngineLanes,
  _options: { values: boolean; maxBytes: number },
): Promise<Repro> {
  return { files: [{ name: "repro.py", bytes: Buffer.from("raise SystemExit(2)\n") }], notes: [] };
}
