import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { packageCommand } from "../dependencies.mjs";
import { dist, root } from "../root.mjs";
import { listFiles, writeOutput } from "./output.mjs";

const ENTRY = "engine/snippet/api/index";
const GENERATOR = [
  "package-lock.json",
  "tsconfig.json",
  "scripts/build/declarations.mjs",
  "scripts/build/declaration-text.mjs",
  "scripts/build/public-surface.mjs",
];

export const declarationsFile = path.join(dist, "tensor-sleuth.d.ts");
const stampFile = path.join(dist, ".declarations.stamp");

function fingerprint(inputs) {
  const hash = createHash("sha256");
  for (const input of inputs) {
    const file = path.join(root, input);
    hash.update(`\0${input}\0`).update(fs.existsSync(file) ? fs.readFileSync(file) : "");
  }
  return hash.digest("hex");
}

function isBuilt() {
  if (!fs.existsSync(declarationsFile) || !fs.existsSync(stampFile)) return false;
  const { inputs, hash } = JSON.parse(fs.readFileSync(stampFile, "utf8"));
  return fingerprint(inputs) === hash;
}

/** Writes a declaration file for the entry and each module under it. Types are not checked. */
async function emitModules(folder) {
  const config = path.join(folder, "tsconfig.json");
  const outDir = path.join(folder, "modules");
  const compilerOptions = {
    noEmit: false,
    noCheck: true,
    declaration: true,
    emitDeclarationOnly: true,
    stripInternal: true,
    rootDir: root,
    outDir,
  };
  const files = [path.join(root, `${ENTRY}.ts`)];
  const base = path.join(root, "tsconfig.json");
  fs.writeFileSync(config, JSON.stringify({ extends: base, compilerOptions, files, include: [] }));
  await new Promise((resolve, reject) => {
    const args = [packageCommand("typescript", "tsc"), "-p", config];
    execFile(process.execPath, args, { cwd: root }, (error, stdout) =>
      error ? reject(new Error(stdout || error.message)) : resolve(),
    );
  });
  return outDir;
}

/** Writes the snippet API's declarations. That takes seconds, so only when a source has changed. */
export async function emitDeclarations() {
  if (isBuilt()) return;
  // Inside the checkout, where the compiler finds Node's types.
  fs.mkdirSync(path.join(root, "build"), { recursive: true });
  const folder = fs.mkdtempSync(path.join(root, "build", "declarations-"));
  try {
    const modules = await emitModules(folder);
    const sources = listFiles(modules).map((file) => file.replace(/\.d\.ts$/, ".ts"));
    const inputs = [...GENERATOR, ...sources];
    const stamp = JSON.stringify({ inputs, hash: fingerprint(inputs) });
    const { publicSurface } = await import("./public-surface.mjs");
    const { format } = await import("prettier");
    const text = publicSurface(modules, `${ENTRY}.d.ts`, path.basename(declarationsFile, ".d.ts"));
    writeOutput(declarationsFile, await format(text, { parser: "typescript", printWidth: 100 }));
    writeOutput(stampFile, stamp);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
