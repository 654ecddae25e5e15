import fs from "node:fs";
import path from "node:path";
import { cached, cacheFolder } from "./cache.mjs";
import { fetchFromCondaForge } from "./conda.mjs";

/** Variables that make Dawn use the cached lavapipe, a software Vulkan driver. */
export function lavapipeVariables() {
  const prefix = cached("vulkan");
  const manifests = prefix && path.join(prefix, "share", "vulkan", "icd.d");
  if (!manifests || !fs.existsSync(manifests)) return undefined;
  const manifest = fs.readdirSync(manifests).find((file) => file.startsWith("lvp_icd"));
  if (!manifest) return undefined;
  return driverVariables(path.join(manifests, manifest), path.join(prefix, "lib"));
}

export function driverVariables(manifest, loaderFolder) {
  const libraryPath = [isolateLoader(loaderFolder), process.env.LD_LIBRARY_PATH];
  return {
    VK_ICD_FILENAMES: manifest,
    LD_LIBRARY_PATH: libraryPath.filter(Boolean).join(path.delimiter),
  };
}

// Children inherit LD_LIBRARY_PATH, and the loader's neighbours (libstdc++, zlib) must not replace
// Python's or Chromium's own. So the loader gets a folder to itself.
function isolateLoader(loaderFolder) {
  const loader = path.join(loaderFolder, "libvulkan.so.1");
  if (!fs.existsSync(loader)) return undefined;
  const folder = path.join(cacheFolder, "vulkan-loader");
  fs.mkdirSync(folder, { recursive: true });
  const temporary = path.join(folder, `${process.pid}.tmp`);
  fs.symlinkSync(loader, temporary);
  fs.renameSync(temporary, path.join(folder, "libvulkan.so.1"));
  return folder;
}

export const fetchLavapipe = () =>
  fetchFromCondaForge("vulkan", ["mesa-lavapipe", "libvulkan-loader"]);
