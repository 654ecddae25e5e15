import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export const cacheFolder = path.resolve(
  process.env.TENSOR_SLEUTH_CACHE || path.join(os.homedir(), ".cache", "tensor-sleuth"),
);

// Conda and venv write absolute paths, so a tool cannot be fetched elsewhere and then renamed into
// place. Instead this file stands beside its folder until the fetch has ended well.
const unfinishedMarker = (name) => path.join(cacheFolder, `${name}.unfinished`);

/** The folder of a completely fetched tool. */
export function cached(name) {
  const folder = path.join(cacheFolder, name);
  return fs.existsSync(folder) && !fs.existsSync(unfinishedMarker(name)) ? folder : undefined;
}

/** Has `fill` make the tool's folder, in place of whatever an unfinished try left there. */
export async function fetchIntoCache(name, fill) {
  const folder = path.join(cacheFolder, name);
  if (cached(name)) throw new Error(`${folder} does not work; delete it to fetch it again`);
  console.log(`Fetching ${name} into ${folder}`);
  fs.mkdirSync(cacheFolder, { recursive: true });
  fs.writeFileSync(unfinishedMarker(name), "");
  fs.rmSync(folder, { recursive: true, force: true });
  await fill(folder);
  fs.rmSync(unfinishedMarker(name));
}
