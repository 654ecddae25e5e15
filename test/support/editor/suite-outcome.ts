import fs from "node:fs";

/** Below the editor tests' timeout, so that a hung suite's VS Code is ended and not left behind. */
export const SUITE_TIMEOUT_MS = 240_000;

type Outcome = { passed: true } | { passed: false; error: string };

/** Runs in the extension host, and leaves proof on disk of how the suite ended. */
export async function recordOutcome(file: string, suite: () => Promise<void>): Promise<void> {
  const record = (outcome: Outcome) => fs.writeFileSync(file, JSON.stringify(outcome));
  const deadline = new Promise<never>((_, reject) => {
    const error = new Error(`It did not end within ${SUITE_TIMEOUT_MS / 1000} seconds.`);
    setTimeout(() => reject(error), SUITE_TIMEOUT_MS).unref();
  });
  try {
    await Promise.race([suite(), deadline]);
    record({ passed: true });
  } catch (error) {
    record({ passed: false, error: (error instanceof Error && error.stack) || String(error) });
    throw error;
  }
}

export function readOutcome(file: string): Outcome | undefined {
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
}
