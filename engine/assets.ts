import path from "node:path";

/** A built file. This module and the bundles that hold it both lie one folder below the root. */
export function assetPath(name: string): string {
  return path.join(__dirname, "..", "dist", name);
}
