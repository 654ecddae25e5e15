import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { runTests } from "@vscode/test-electron";
import { build } from "esbuild";
import { findInstallation } from "./installation";
import { createProfile, outerEditorUnset, type Settings } from "./profile";
import { readOutcome } from "./suite-outcome";

const checkout = path.resolve(__dirname, "..", "..", "..");
const FOR_NODE = { bundle: true, platform: "node", format: "cjs", target: "node20" } as const;

export interface ApiSuiteOptions {
  /** A TypeScript file that exports `run(): Promise<void>`. */
  suite: string;
  folder: string;
  settings?: Settings;
}

/** Runs a suite in a real VS Code's extension host, with this checkout as the extension. */
export async function runApiSuite({ suite, folder, settings }: ApiSuiteOptions): Promise<void> {
  const installation = findInstallation();
  const profile = createProfile(settings);
  const outcomeFile = path.join(profile.folder, "outcome.json");
  try {
    const exitError = await runTests({
      vscodeExecutablePath:
        installation.kind === "desktop"
          ? installation.executable
          : await bundleLauncher(profile.folder),
      extensionDevelopmentPath: checkout,
      extensionTestsPath: await bundleSuite(path.resolve(suite), profile.folder, outcomeFile),
      extensionTestsEnv: outerEditorUnset(),
      launchArgs: [path.resolve(folder), ...profile.args],
    }).then(
      () => undefined,
      (error: unknown) => error,
    );
    // VS Code exits with 0 when its extension host dies, so only the suite's own word counts.
    const outcome = readOutcome(outcomeFile);
    if (!outcome) {
      throw new Error("VS Code or its extension host ended before the suite did.", {
        cause: exitError,
      });
    }
    if (!outcome.passed) throw new Error(`The suite failed: ${outcome.error}`);
    if (exitError) throw exitError;
  } finally {
    profile.remove();
  }
}

async function bundleSuite(suite: string, folder: string, outcomeFile: string): Promise<string> {
  const outfile = path.join(folder, "suite.cjs");
  const contents = `
    import { recordOutcome } from "./suite-outcome";
    export const run = () =>
      recordOutcome(${JSON.stringify(outcomeFile)}, () => require(${JSON.stringify(suite)}).run());`;
  await build({
    ...FOR_NODE,
    stdin: { contents, resolveDir: __dirname },
    external: ["vscode"],
    outfile,
  });
  return outfile;
}

async function bundleLauncher(folder: string): Promise<string> {
  const outfile = path.join(folder, "code.cjs");
  const playwright = createRequire(__filename).resolve("playwright-core");
  await build({
    ...FOR_NODE,
    entryPoints: [path.join(__dirname, "code-server-launcher.ts")],
    banner: { js: "#!/usr/bin/env node" },
    alias: { "playwright-core": playwright },
    external: [playwright],
    outfile,
  });
  fs.chmodSync(outfile, 0o755);
  return outfile;
}
