import { afterEach, beforeEach, expect, test } from "vitest";
import { EngineClient } from "../../engine/client";
import type { RunRequest } from "../../engine/protocol";
import { isAlive, runRequest, scratchFolder } from "./runs";

export const PATIENCE = { timeout: 60_000 };

/** Scripts in one language, as lines. */
export interface FaultScripts {
  name: string;
  /** Two lines, whose second makes a tensor of ones. */
  start: [string, string];
  syntaxError: string;
  /** Raises with the message "on purpose". */
  raise: string;
  /** Starts a child, prints "pids SCRIPT CHILD" and never ends. */
  endless: string[];
}

/** What must hold in both languages when a script or the engine goes wrong. */
export function testFaults(scripts: FaultScripts): void {
  const scratch = scratchFolder();
  let client: EngineClient;
  beforeEach(() => void (client = new EngineClient({ withoutGpu: true })));
  afterEach(() => client.dispose());

  function start(lines: string[], more?: Partial<RunRequest>) {
    const file = scratch.script(scripts.name, ...scripts.start, ...lines);
    const request = runRequest(file, scratch.fresh(), more);
    return { trace: request.trace, ended: client.request("run", request) };
  }

  async function startEndless(more?: Partial<RunRequest>) {
    let output = "";
    client.on("output", ({ text }) => (output += text));
    const run = start(scripts.endless, more);
    await expect.poll(() => output, PATIENCE).toMatch(/pids \d+ \d+\s/);
    const pids = /pids (\d+) (\d+)/.exec(output)!.slice(1).map(Number);
    return { ...run, pids, engine: client.enginePid! };
  }

  async function expectAftermath({ trace, pids = [] }: { trace: string; pids?: number[] }) {
    await expect.poll(() => pids.filter(isAlive), PATIENCE).toEqual([]);
    const [first] = await client.request("ops", { trace, start: 0, count: 10 });
    expect(first).toMatchObject({ name: "aten.ones.default", line: 2 });
    const tile = await client.request("tile", {
      trace,
      tensor: { kind: "value", value: first.outputs[0].value },
      plane: { ranges: [{ start: 0, step: 1, count: 3 }], rowAxis: null, columnAxis: 0 },
      window: { row: 0, column: 0, rows: 1, columns: 3 },
    });
    expect(tile.numbers).toEqual(Float64Array.of(1, 1, 1));
    expect(await start([]).ended).toMatchObject({ status: "ok", opCount: 1 });
  }

  test("a syntax error names its line", async () => {
    expect(await start([scripts.syntaxError]).ended).toMatchObject({
      status: "raised",
      opCount: 0,
      error: { type: "SyntaxError", file: scripts.name, line: 3 },
    });
    expect((await start([]).ended).status).toBe("ok");
  });

  test("an exception names its line and keeps the ops before it", async () => {
    const run = start([scripts.raise]);
    expect(await run.ended).toMatchObject({
      status: "raised",
      error: { message: "on purpose", file: scripts.name, line: 3 },
    });
    await expectAftermath(run);
  });

  test("cancel ends an endless loop and its children", async () => {
    const run = await startEndless();
    await client.request("cancel", { trace: run.trace });
    expect(await run.ended).toMatchObject({ status: "cancelled", phase: "done" });
    await expectAftermath(run);
  });

  test("a killed engine gives a crashed run, and fails only what was pending", async () => {
    const run = await startEndless();
    const pending = client.request("summary", { trace: run.trace });
    process.kill(run.engine, "SIGKILL");
    await expect(pending).rejects.toThrow(/The engine .*Try again/);
    const summary = await run.ended;
    expect(summary).toMatchObject({ status: "crashed", phase: "done" });
    expect(summary.error?.message).toMatch(/engine stopped \(it (was killed|exited)/);
    expect(client.enginePid).not.toBe(run.engine);
    await expectAftermath(run);
  });

  test("cancel replaces an engine that does not answer", async () => {
    const run = await startEndless();
    process.kill(run.engine, "SIGSTOP");
    await client.request("cancel", { trace: run.trace });
    expect((await run.ended).status).toBe("cancelled");
    await expectAftermath({ trace: run.trace, pids: [run.engine, ...run.pids] });
  });

  test("disposing of the client ends the engine and the script", async () => {
    const run = await startEndless();
    const refused = expect(run.ended).rejects.toThrow("shut down");
    await client.dispose();
    await refused;
    await expect.poll(() => [run.engine, ...run.pids].filter(isAlive), PATIENCE).toEqual([]);
  });
}
