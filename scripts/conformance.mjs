// Replays PyTorch's OpInfo samples on the engine's lanes: npm run conformance -- [options]
import fs from "node:fs";
import path from "node:path";
import { runCommand } from "./command.mjs";
import { exitOf } from "./programs.mjs";
import { root } from "./root.mjs";
import { toolVariables } from "./tools/variables.mjs";

await runCommand(async () => {
  const { build } = await import("esbuild");
  // One folder below the root, like dist/, so that the engine finds its built files.
  const outfile = path.join(root, "build", `conformance-${process.pid}.cjs`);
  const entryPoints = [path.join(root, "test", "conformance", "main.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", logLevel: "error" });
  try {
    const env = { ...process.env, ...toolVariables() };
    return exitOf(process.execPath, [outfile, ...process.argv.slice(2)], { env, cwd: root });
  } finally {
    fs.rmSync(outfile);
  }
});
