import fs from "node:fs";
import path from "node:path";
import { dist, root } from "../root.mjs";
import { mirrorFolder } from "./output.mjs";

export function copyDawn() {
  const platform = `${process.platform}-${process.platform === "darwin" ? "universal" : process.arch}`;
  const source = path.join(root, "node_modules", "webgpu", "dist", platform);
  if (!fs.existsSync(source)) {
    console.warn(`The webgpu package has no build for ${platform}: there will be no webgpu lane.`);
    return;
  }
  mirrorFolder(source, path.join(dist, "dawn"));
}
