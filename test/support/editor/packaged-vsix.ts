import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";

const checkout = path.resolve(__dirname, "..", "..", "..");
let packaging: Promise<string> | undefined;

/** The path of a VSIX that `npm run package`'s own script made from the current dist/. */
export function packagedVsix(): Promise<string> {
  const script = path.join(checkout, "scripts", "package.mjs");
  // Test files run side by side, each in a worker of its own.
  const name = `tensor-sleuth-${process.env.VITEST_POOL_ID ?? 0}.vsix`;
  const vsix = path.join(checkout, "test-results", name);
  packaging ??= promisify(execFile)(process.execPath, [script, "--no-build", "--out", vsix]).then(
    () => vsix,
  );
  return packaging;
}
