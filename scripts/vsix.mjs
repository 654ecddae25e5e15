import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { packageCommand } from "./dependencies.mjs";
import { root } from "./root.mjs";

/** A VSIX holds one platform's Dawn. */
const target = `${process.platform}-${process.arch === "arm" ? "armhf" : process.arch}`;

function defaultPath() {
  const { name, version } = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
  return path.join(root, `${name}-${target}-${version}.vsix`);
}

/** Packages dist/ as it stands, and returns the VSIX's path. */
export function packageVsix(vsix = defaultPath()) {
  fs.mkdirSync(path.dirname(vsix), { recursive: true });
  const temporary = `${vsix}.${process.pid}.vsix`;
  const args = [
    packageCommand("@vscode/vsce", "vsce"),
    "package",
    `--target=${target}`,
    `--out=${temporary}`,
    // For the TypeScript plugin's entry in node_modules. The rest is left out by .vscodeignore.
    "--dependencies",
    "--no-yarn",
    "--follow-symlinks",
    // There is no public address to point the README's links at.
    "--allow-missing-repository",
    "--no-rewrite-relative-links",
  ];
  const result = spawnSync(process.execPath, args, { cwd: root, encoding: "utf8" });
  if (result.status !== 0) {
    fs.rmSync(temporary, { force: true });
    throw new Error(`Could not package the VSIX:\n${result.stdout}${result.stderr}`);
  }
  fs.renameSync(temporary, vsix);
  const megabytes = (fs.statSync(vsix).size / 1e6).toFixed(1);
  console.log(`Packaged ${vsix} (${megabytes} MB)`);
  return vsix;
}
