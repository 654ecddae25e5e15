import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { openPromise } from "yauzl";

/** Unzips a bundle's top-level files into `folder`, and gives that back. */
export async function unzipped(bundle: string, folder: string): Promise<string> {
  const zip = await openPromise(bundle);
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName.includes("/")) continue;
    const bytes = await buffer(await zip.openReadStreamPromise(entry));
    fs.writeFileSync(path.join(folder, entry.fileName), bytes);
  }
  return folder;
}

/** Runs scripts with PyTorch and nothing else, from another folder than theirs. */
export async function runRepros(scripts: string[]): Promise<{ status: number; output: string }[]> {
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON as string;
  const args = [path.join(__dirname, "run-repros.py"), ...scripts];
  return JSON.parse((await promisify(execFile)(python, args)).stdout);
}
