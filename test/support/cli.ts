import { type ChildProcess, spawn } from "node:child_process";
import path from "node:path";
import type { Report } from "../../engine/protocol";

export const CLI = path.join(__dirname, "..", "..", "dist", "cli.cjs");

export interface CliOptions {
  /** Added to the test's own environment. `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** The Node to run it on. */
  node?: string;
}

export interface CliResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Starts the built command line, for a test that acts while it runs. */
export function startCli(
  args: string[],
  { env, cwd, node = process.execPath }: CliOptions = {},
): { child: ChildProcess; result: Promise<CliResult> } {
  const child = spawn(node, [CLI, ...args], { cwd, env: { ...process.env, ...env } });
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => (printed[stream] += text));
  }
  const result = new Promise<CliResult>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ code, ...printed }));
  });
  return { child, result };
}

export function runCli(args: string[], options?: CliOptions): Promise<CliResult> {
  return startCli(args, options).result;
}

/** Runs `run` or `open` with --json. Throws if the command could not do its job. */
export async function runForReport(
  [command, ...rest]: string[],
  options?: CliOptions,
): Promise<CliResult & { report: Report }> {
  const result = await runCli([command, "--json", ...rest], options);
  if (result.code !== 0 && result.code !== 1) {
    throw new Error(`tensor-sleuth ${command} exited with ${result.code}: ${result.stderr}`);
  }
  return { ...result, report: JSON.parse(result.stdout) as Report };
}
