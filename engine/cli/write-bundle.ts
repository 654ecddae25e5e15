import { type BundlePlan, type BundleValues, fileSizeText } from "../protocol";
import { printable } from "../report/text";
import type { PrintOptions } from "./printing";
import type { Session } from "./session";

function planText({ byteLength, parts, leftOut, notes }: BundlePlan): string {
  const lines = [
    `Bundle, at most ${fileSizeText(byteLength)}`,
    ...parts.map((part) => `  ${fileSizeText(part.byteLength).padStart(8)}  ${part.label}`),
    ...[...leftOut, ...notes].map((sentence) => `  ${sentence}`),
  ];
  return `\n${lines.map(printable).join("\n")}\n`;
}

/** Says what goes into a bundle of the session's trace, and writes it. */
export async function writeBundle(
  { client, trace }: Session,
  path: string,
  values: BundleValues,
  { json }: PrintOptions,
): Promise<void> {
  const [plan] = await client.request("planBundle", { trace, choices: [values] });
  if (!json) process.stdout.write(planText(plan));
  const { byteLength } = await client.request("exportBundle", { trace, path, values });
  if (!json) process.stdout.write(`Wrote ${printable(path)} (${fileSizeText(byteLength)}).\n`);
}
