// Builds and packages this platform's VSIX: npm run package -- [--out FILE] [--no-build]
import path from "node:path";
import { parseArgs } from "node:util";
import { runCommand } from "./command.mjs";
import { installAndBuild } from "./dependencies.mjs";
import { callerFolder } from "./root.mjs";
import { packageVsix } from "./vsix.mjs";

await runCommand(() => {
  const { values } = parseArgs({
    options: { out: { type: "string" }, "no-build": { type: "boolean" } },
  });
  if (!values["no-build"]) installAndBuild();
  packageVsix(values.out && path.resolve(callerFolder, values.out));
});
