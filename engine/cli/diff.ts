import path from "node:path";
import { formatOfName } from "../protocol";
import { type DiffOptions, diffTensorFiles } from "./diff-tensor-files";
import { exitCodes, printJson } from "./printing";
import { withSession } from "./session";

async function diffBundles(a: string, b: string, { json, rtol, atol }: DiffOptions): Promise<void> {
  const hasTolerance = rtol !== undefined || atol !== undefined;
  const tolerance = hasTolerance ? { rtol: rtol ?? 0, atol: atol ?? 0 } : undefined;
  await withSession({ withoutGpu: true }, async ({ client, trace }) => {
    const other = `${trace}-b`;
    await client.request("openBundle", { trace, path: path.resolve(a) });
    await client.request("openBundle", { trace: other, path: path.resolve(b) });
    const answer = await client.request("diffRuns", { trace, other, tolerance });
    process.exitCode = answer.diff.differs ? exitCodes.found : exitCodes.clean;
    if (json) printJson(answer.diff);
    else process.stdout.write(answer.text);
  });
}

/** The one place that tells what kind of files `diff` was given. */
export async function diff(a: string, b: string, options: DiffOptions): Promise<void> {
  const other = [a, b].find((file) => !formatOfName(file));
  if (other === undefined) return diffTensorFiles(a, b, options);
  if ([a, b].every((file) => /\.zip$/i.test(file))) return diffBundles(a, b, options);
  throw new Error(
    `Cannot compare ${other}. Give two .npy, .npz, .safetensors, .pt or .pth files, or two bundles.`,
  );
}
