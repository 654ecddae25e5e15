import { expect, test } from "vitest";
import { EngineClient } from "../../engine/client";
import { PATIENCE, testFaults } from "../support/faults";
import { runRequest, scratchFolder } from "../support/runs";

const scratch = scratchFolder();
const start: [string, string] = ['import * as torch from "tensor-sleuth";', "torch.ones([3]);"];

testFaults({
  name: "snippet.ts",
  start,
  syntaxError: "const = 1;",
  raise: 'throw new Error("on purpose");',
  endless: [
    'import { spawn } from "node:child_process";',
    'const child = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"]);',
    "console.log(`pids ${process.pid} ${child.pid}`);",
    "for (;;) {}",
  ],
});

test("the time limit holds when the engine does not answer", async () => {
  const client = new EngineClient({ withoutGpu: true });
  try {
    let started = false;
    client.on("scriptProcess", () => (started = true));
    const file = scratch.script("loop.ts", ...start, "for (;;) {}");
    const ended = client.request("run", runRequest(file, scratch.fresh(), { timeoutSeconds: 2 }));
    await expect.poll(() => started, PATIENCE).toBe(true);
    const engine = client.enginePid!;
    process.kill(engine, "SIGSTOP");
    expect((await ended).status).toBe("timeout");
    expect(client.enginePid).not.toBe(engine);
  } finally {
    await client.dispose();
  }
});

test("a trace that has left the engine's memory is read from disk again", async () => {
  const client = new EngineClient({ withoutGpu: true });
  try {
    const file = scratch.script("ones.ts", ...start);
    const trace = scratch.fresh();
    await client.request("run", runRequest(file, trace));
    const report = await client.request("report", { trace });
    for (let i = 0; i < 4; i++) await client.request("run", runRequest(file, scratch.fresh()));
    expect(await client.request("report", { trace })).toEqual(report);
    await expect(client.request("report", { trace: scratch.fresh() })).rejects.toThrow(
      /^This run's trace is no longer on disk/,
    );
  } finally {
    await client.dispose();
  }
});
