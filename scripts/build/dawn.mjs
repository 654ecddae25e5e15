import fs from "node:fs";
import path from "node:path";
import { dist, root } from "../root.mjs";
import { writeLicenses } from "./licenses.mjs";
import { mirrorFolder } from "./output.mjs";

const platform = `${process.platform}-${process.platform === "darwin" ? "universal" : process.arch}`;

/** Where the webgpu package keeps this platform's Dawn. */
export const dawnFolder = path.join(root, "node_modules", "webgpu", "dist", platform);

export function copyDawn() {
  writeLicenses("dawn", ["node_modules/webgpu/dist"]);
  if (fs.existsSync(dawnFolder)) mirrorFolder(dawnFolder, path.join(dist, "dawn"));
  else console.warn(`The webgpu package has no build for ${platform}, so there is no webgpu lane.`);
}
