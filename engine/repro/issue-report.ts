import type { TraceFolder } from "../trace/trace-folder";
import type { Repro } from "./repro";

export function issueReport(folder: TraceFolder, _repro: Repro): string {
  return `${folder.trace.findings.length} findings\n`;
}
