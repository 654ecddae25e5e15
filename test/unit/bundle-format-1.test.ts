import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { renderReport } from "../../engine/report/text";
import { createHandlers } from "../../engine/server/handlers";
import { Runs } from "../../engine/server/runs";
import { entriesIn, lanes, withEntry, zipped } from "../support/bundles";
import { scratchFolder } from "../support/runs";

const FIXTURE = path.join(__dirname, "..", "fixtures", "format-1.repro.zip");
const scratch = scratchFolder();
const engine = createHandlers(lanes, new Runs(async () => {}));

test("the format 1 fixture opens whole", async () => {
  const trace = scratch.fresh();
  await engine.openBundle({ trace, path: FIXTURE });
  const entries = await entriesIn(FIXTURE);
  const report = await engine.report({ trace });
  const recorded = JSON.parse(String(entries.get("report.json")));
  expect(report).toMatchObject({
    ops: recorded.ops,
    findings: recorded.findings,
    droppedTensors: 0,
  });
  // 300 squared is 90,000, and float16 ends at 65,504.
  expect(report.findings).toMatchObject([{ rule: "overflow", element: { at: [2, 0] } }]);
  expect(report.coverage.map(({ lane }) => lane)).toEqual(["reference", "cpu"]);
  expect(report.random?.rows.at(-1)?.marks[0].after).toBe("MT19937, seed 7, 6 words drawn");
  expect(await engine.source({ trace })).toContain("torch.manualSeed(7)");

  const { outputs } = await engine.op({ trace, index: report.findings[0].op! });
  const tensor = { kind: "value", value: outputs[0].value } as const;
  const squares = [];
  for (const at of [
    [0, 0],
    [0, 1],
    [1, 0],
    [1, 1],
    [2, 0],
    [2, 1],
  ]) {
    squares.push((await engine.element({ trace, tensor, at })).text);
  }
  expect(squares).toEqual(["1", "16", "4", "25", "inf", "36"]);
});

/** What the panel asks when a user looks at everything. Each answer may fail by itself. */
async function panelRequests(trace: string, opCount: number, valueCount: number) {
  const view = { filter: {}, unfold: "all", revealed: null, folds: {} } as const;
  const asked: Promise<unknown>[] = [
    engine.outline({ trace, view, start: 0, count: 50 }),
    engine.ops({ trace, start: 0, count: 50 }),
    engine.random({ trace }),
    engine.devices({ trace, opCount }),
    engine.conversions({ trace, opCount, count: 20 }),
    engine.errorCourse({ trace, buckets: 8, unit: "ulps" }),
  ];
  for (let index = 0; index < opCount; index++) {
    asked.push(engine.op({ trace, index }), engine.diffChoices({ trace, index }));
  }
  for (let value = 0; value < valueCount; value++) {
    const tensor = { kind: "value", value } as const;
    asked.push(
      engine.tensor({ trace, value }),
      engine.figures({ trace, tensor }),
      engine.nextNonFinite({ trace, tensor, after: null, backwards: false }),
      engine.castHistory({ trace, value, count: 20 }),
      engine.compare({ trace, a: tensor, b: tensor }),
    );
  }
  return Promise.allSettled(asked);
}

type Holder = Record<string, unknown>;

function fieldsIn(holder: Holder): [Holder, string][] {
  return Object.entries(holder).flatMap(([key, field]) => [
    [holder, key] as [Holder, string],
    ...(typeof field === "object" && field ? fieldsIn(field as Holder) : []),
  ]);
}

const numbers = fc.constantFrom(0, 1, 2, 3, 7, 1000, 2 ** 31, 2 ** 53 - 1, -1, 0.5);
const texts = fc.constantFrom("", "__proto__", "constructor", "float64", "bool", "9".repeat(400));
const mutations = fc.record({
  log: fc.constantFrom("trace/events.jsonl", "trace/events.jsonl", "trace/journal.jsonl"),
  kind: fc.constantFrom("change", "change", "change", "change", "clear", "drop", "repeat", "move"),
  line: fc.nat(),
  place: fc.nat(),
  number: numbers,
  text: texts,
});

function mutated(
  log: Buffer,
  mutation: typeof mutations extends fc.Arbitrary<infer T> ? T : never,
) {
  const events = String(log)
    .trim()
    .split("\n")
    .map((line): Holder => JSON.parse(line));
  const at = mutation.line % events.length;
  const fields = fieldsIn(events[at]);
  const [holder, key] = fields[mutation.place % fields.length];
  const elsewhere = mutation.place % events.length;
  if (mutation.kind === "drop") events.splice(at, 1);
  else if (mutation.kind === "repeat") events.splice(elsewhere, 0, events[at]);
  else if (mutation.kind === "move") events.splice(elsewhere, 0, ...events.splice(at, 1));
  else if (mutation.kind === "clear") holder[key] = Array.isArray(holder[key]) ? [] : null;
  else holder[key] = typeof holder[key] === "string" ? mutation.text : mutation.number;
  return Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
}

test("a bundle with any one event changed is refused, or shows with only clear errors", async () => {
  const entries = await entriesIn(FIXTURE);
  const valueCount = String(entries.get("trace/events.jsonl")).split('"t":"value"').length - 1;
  let openedCount = 0;
  const property = fc.asyncProperty(fc.noBias(mutations), async (mutation) => {
    const log = mutated(entries.get(mutation.log)!, mutation);
    const [file, trace] = [scratch.fresh(".zip"), scratch.fresh()];
    fs.writeFileSync(file, await zipped(withEntry(entries, mutation.log, log)));
    const summary = await engine.openBundle({ trace, path: file }).catch((error: Error) => error);
    if (summary instanceof Error) {
      expect(summary.message).toMatch(/^Cannot open \S+: (it|The trace) is damaged: /);
      return;
    }
    openedCount++;
    renderReport(await engine.report({ trace }));
    for (const answer of await panelRequests(trace, summary.opCount, valueCount)) {
      // The runtime's own errors, such as a TypeError, mean that nobody foresaw the case.
      if (answer.status === "rejected")
        expect(answer.reason.name, answer.reason.stack).toBe("Error");
    }
  });
  await fc.assert(property, {
    seed: 1,
    numRuns: 120,
    endOnFailure: true,
  });
  expect(openedCount).toBeGreaterThan(20);
});
