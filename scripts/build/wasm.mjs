import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { dist, root } from "../root.mjs";
import { listFiles, writeOutput } from "./output.mjs";

const FLAGS = ["-O3", "--enable", "simd", "--runtime", "stub", "--noAssert"];

const sources = path.join(root, "kernels", "wasm", "assembly");
const output = path.join(dist, "kernels.wasm");
const stampFile = path.join(dist, ".kernels.wasm.stamp");

function fingerprint() {
  const hash = createHash("sha256").update(JSON.stringify(FLAGS));
  hash.update(fs.readFileSync(path.join(root, "node_modules", "assemblyscript", "package.json")));
  for (const file of listFiles(sources)) {
    hash.update(`\0${file}\0`).update(fs.readFileSync(path.join(sources, file)));
  }
  return hash.digest("hex");
}

/** The compiler takes seconds, so it runs only when its inputs have changed. */
export async function compileWasm() {
  const stamp = fingerprint();
  const isBuilt = fs.existsSync(output) && fs.existsSync(stampFile);
  if (isBuilt && fs.readFileSync(stampFile, "utf8") === stamp) return;

  const { main } = await import("assemblyscript/asc");
  const written = new Map();
  const { error, stderr } = await main(
    ["index.ts", "--baseDir", sources, "--outFile", "kernels.wasm", ...FLAGS],
    { writeFile: (name, contents) => void written.set(name, contents) },
  );
  if (error) throw new Error(`${error.message}\n${stderr.toString()}`);
  writeOutput(output, written.get("kernels.wasm"));
  writeOutput(stampFile, stamp);
}
