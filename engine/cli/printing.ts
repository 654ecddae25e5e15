import type { Report } from "../protocol";
import { renderReport } from "../report/text";

export const exitCodes = { clean: 0, found: 1, failed: 2 } as const;

export interface PrintOptions {
  json?: boolean;
}

export function printJson(document: object): void {
  process.stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}

/** Also sets the exit code that the report calls for. */
export function printReport(report: Report, { json }: PrintOptions): void {
  const found = report.findings.some(({ severity }) => severity !== "note");
  process.exitCode = found || report.status !== "ok" ? exitCodes.found : exitCodes.clean;
  if (json) printJson(report);
  else process.stdout.write(renderReport(report));
}
