import { createHash } from "node:crypto";
import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { unpackBundle } from "../../engine/bundle/open";
import { type Machine, textHider } from "../../engine/bundle/private-text";
import { isReduced, reduceRun } from "../../engine/reduce/reduce";
import { writeRepro } from "../../engine/repro/repro";
import { Trace } from "../../engine/trace/trace";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { entriesIn, exportRun } from "../support/bundles";
import { scratchFolder } from "../support/runs";
import { type Written, WrittenTrace } from "../support/written-trace";

vi.mock("../../engine/reduce/reduce", { spy: true });
vi.mock("../../engine/repro/repro", { spy: true });

const scratch = scratchFolder();

/** Bytes that deflate cannot shrink. */
function noise(seed: number, length: number): Buffer {
  return createHash("shake256", { outputLength: length }).update(String(seed)).digest();
}

function noisy(seed: number, length: number): Written {
  return { dtype: "uint8", shape: [length], values: noise(seed, length) };
}

/** A chain of ops, whose result N is `noise(N)`, with a finding at the op `blamed`. */
function chain(count: number, length: number, blamed: number, text = "A fault."): TraceFolder {
  const written = new WrittenTrace(scratch.fresh());
  let last = written.tensor(noisy(-1, length));
  for (let i = 0; i < count; i++) last = written.op("aten.neg.default", [last], noisy(i, length));
  const { folder } = written;
  const place = { file: "a.py", line: 1, op: blamed, message: text };
  const finding = { rule: "uninitialized", severity: "error" as const, ...place, fix: "Mend it." };
  folder.note({ t: "output", stream: "stdout", text });
  folder.note({ t: "ended", status: "ok", error: null });
  folder.note({ t: "finding", finding: { ...finding, chain: [place] } });
  folder.note({ t: "closed" });
  return folder;
}

async function roundTrip(folder: TraceFolder, options: Parameters<typeof exportRun>[2]) {
  const bundle = scratch.fresh(".repro.zip");
  const { plan } = await exportRun(folder, bundle, options);
  const { size } = fs.statSync(bundle);
  expect(size).toBeLessThanOrEqual(plan.byteLength);
  const entries = await entriesIn(bundle);
  const manifest = JSON.parse(String(entries.get("manifest.json")));
  const opened = await unpackBundle(bundle, scratch.fresh());
  return {
    size,
    entries,
    manifest,
    opened,
    notices: opened.trace.notices.map((one) => one.message),
  };
}

function expectBlamedValues(opened: TraceFolder, blamed: number, length: number): void {
  const { inputs, results } = opened.trace.op(opened.trace.findings[0].op!);
  expect(Buffer.from(opened.read(inputs[0]).bytes)).toEqual(noise(blamed - 1, length));
  expect(Buffer.from(opened.read(results[0]).bytes)).toEqual(noise(blamed, length));
}

test("the default stays under its limit, keeps the finding's values, and says what it lacks", async () => {
  const limitBytes = 100_000;
  const { size, manifest, opened, notices } = await roundTrip(chain(20, 20_000, 15), {
    limitBytes,
  });
  expect(size).toBeLessThan(limitBytes);
  expectBlamedValues(opened, 15, 20_000);
  // Four of the 21 tensors fit beside the rest.
  expect(manifest.leftOut).toEqual({ ops: 0, tensors: 17, tensorBytes: 340_000 });
  expect(notices).toEqual([expect.stringMatching(/17 tensors \(340 kB\), none of them/)]);
});

test("everything means every tensor, whatever the limit", async () => {
  const options = { values: "all", limitBytes: 100_000 } as const;
  const { opened, notices } = await roundTrip(chain(20, 20_000, 15), options);
  expect([...opened.trace.versions.values()].filter(opened.regionBytes)).toHaveLength(21);
  expect(notices).toEqual([]);
});

test("logs that alone pass the limit give way to the finding's ops", async () => {
  const limitBytes = 100_000;
  const { size, manifest, opened, notices } = await roundTrip(chain(2000, 8, 1100), { limitBytes });
  expect(size).toBeLessThan(limitBytes);
  expectBlamedValues(opened, 1100, 8);
  expect(manifest.leftOut.ops).toBe(2000 - opened.trace.ops.length);
  expect(notices[0]).toMatch(/leaves out [\d,]+ ops of 2,000/);
});

test("with no values, no tensor's bytes go in, and the run says which numbers remain", async () => {
  const { entries, opened, notices } = await roundTrip(chain(3, 64, 1), { values: "none" });
  expect(String(entries.get("tensors.safetensors")!.subarray(8)).trim()).toBe("{}");
  expect([...opened.trace.versions.values()].filter(opened.regionBytes)).toEqual([]);
  expect(vi.mocked(writeRepro).mock.lastCall?.[2].values).toBe(false);
  expect(notices).toEqual([expect.stringContaining("Numbers remain")]);
});

test("a failure to reduce or to write the scripts is said, and costs nothing else", async () => {
  vi.mocked(reduceRun).mockRejectedValueOnce(new Error("first trouble"));
  vi.mocked(writeRepro).mockRejectedValueOnce(new Error("second trouble"));
  const { entries, manifest, opened } = await roundTrip(chain(3, 8, 1), {});
  expectBlamedValues(opened, 1, 8);
  expect(manifest.notes.join()).toMatch(/first trouble.*second trouble/);
  expect(String(entries.get("report.md"))).toContain("second trouble");
});

test("a reduced run is not reduced again, and with no values loses its generated script", async () => {
  vi.mocked(reduceRun).mockClear();
  const { opened } = await roundTrip(chain(3, 8, 1), {});
  fs.writeFileSync(opened.file("source"), "x = torch.tensor([0.123])");
  await vi.mocked(isReduced).withImplementation(
    () => true,
    async () => {
      const { entries } = await roundTrip(TraceFolder.open(opened.path), { values: "none" });
      for (const bytes of entries.values()) expect(String(bytes)).not.toContain("[0.123]");
    },
  );
  expect(reduceRun).toHaveBeenCalledTimes(1);
});

const machine: Machine = {
  home: "/home/jo_doe",
  user: "jo_doe",
  host: "lab-07.example.org",
  variables: {
    HOME: "/home/jo_doe",
    HF_TOKEN: "hunter2",
    DATA: "/mnt/unreleased/set",
    TEAM: "owls",
    DTYPE: "bfloat16",
    RANK: "0",
    CUBLAS_WORKSPACE_CONFIG: ":4096:8",
  },
};

test("no entry names the user, the host or a variable's value, even where they were printed", async () => {
  const text = "jo_doe on lab-07 read /home/jo_doe/x and /mnt/unreleased/set with hunter2";
  const { entries, opened } = await roundTrip(chain(3, 8, 1, text), { machine });
  expect(opened.trace.output.stdout).toBe("USER on HOST read ~/x and $DATA with $HF_TOKEN");
  expect([...entries.keys()]).toEqual(
    expect.arrayContaining(["report.md", "repro.py", "repro.ts"]),
  );
  for (const bytes of entries.values())
    expect(String(bytes)).not.toMatch(/_doe|lab-07|unrel|hunter/);
});

test.each([
  ["jo_doe", "/tmp/torchinductor_jo_doe/a.py", "/tmp/torchinductor_USER/a.py"],
  ["jo_doe", "jo_doe@lab-07.example.org", "USER@HOST"],
  ["jo_doe", "{'TEAM': 'owls', 'RANK': '0'}", "{'TEAM': '$TEAM', 'RANK': '$RANK'}"],
  ["jo_doe", "owls at 0 in bfloat16", "owls at 0 in bfloat16"],
  ["jo_doe", "CUBLAS_WORKSPACE_CONFIG=:4096:8", "CUBLAS_WORKSPACE_CONFIG=:4096:8"],
  ["root", "the square root of x", "the square root of x"],
  ["root", "root@lab-07 /tmp/torchinductor_root", "USER@HOST /tmp/torchinductor_USER"],
  ["sum", "aten.sum.default, x.sum() and the sum", "aten.sum.default, x.sum() and the sum"],
  ["ann", "Ann's channel", "USER's channel"],
])("for the user %s, %s becomes %s", (user, text, hidden) => {
  expect(textHider(new Trace(), "", { ...machine, user })(text)).toBe(hidden);
});

test("a user who is named like an op or one of the format's words leaves both whole", async () => {
  for (const user of ["neg", "uint8", "stdout"]) {
    const { opened } = await roundTrip(chain(2, 8, 1, "`neg` failed."), {
      machine: { ...machine, user },
    });
    expect(opened.trace.op(1).name).toBe("aten.neg.default");
    expect(opened.trace.findings[0].message).toBe("`neg` failed.");
    expectBlamedValues(opened, 1, 8);
  }
});
