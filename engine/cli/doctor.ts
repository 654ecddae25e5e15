import type { Diagnosis } from "../protocol";
import { printable } from "../report/text";
import { pythonCandidates } from "./interpreters";
import { printJson, type PrintOptions } from "./printing";
import { withSession } from "./session";

function renderDiagnoses(diagnoses: Diagnosis[]): string {
  const width = Math.max(...diagnoses.map(({ subject }) => subject.length));
  const lines = diagnoses.flatMap(({ subject, ok, detail, remedy }) => {
    const head = `${ok ? "ok     " : "missing"}  ${subject.padEnd(width)}  `;
    return [head + detail, ...(remedy ? [`${" ".repeat(head.length)}Fix: ${remedy}`] : [])];
  });
  return `${printable(lines.join("\n"))}\n`;
}

export async function doctor(options: PrintOptions & { python?: string }): Promise<void> {
  await withSession({}, async ({ client }) => {
    const diagnoses = await client.request("doctor", { python: pythonCandidates(options.python) });
    if (options.json) printJson({ diagnoses });
    else process.stdout.write(renderDiagnoses(diagnoses));
  });
}
