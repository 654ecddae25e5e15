import { expect, test } from "vitest";
import { randomView } from "../../engine/inspect/random-view";
import { randomTable } from "../../engine/report/random-table";
import type { EventOf, GeneratorRef, GeneratorState } from "../../engine/trace/events";
import { RandomHistory } from "../../engine/trace/random-history";

const gpu = { id: 0, device: "gpu", isDefault: true };
const cuda = { id: 1, device: "cuda", isDefault: true };
const numpy: GeneratorRef = { id: 2, device: "cpu", isDefault: true, library: "numpy" };

const philox = (seed: number, offset = 0): GeneratorState => ({
  algorithm: "philox",
  seed: String(seed),
  seeded: true,
  offset,
});

/** Plays a script's part. A site's id is its line, and each draw moves an offset on by 4. */
class Script {
  private readonly history = new RandomHistory();
  private readonly states = new Map<number, GeneratorState>();

  step(
    action: EventOf<"random">["action"],
    generator: GeneratorRef,
    site: number,
    after = this.stateOf(generator),
    fork?: number,
  ) {
    const before = this.stateOf(generator);
    this.add({ t: "random", action, generator, site, before, after, fork });
    this.states.set(generator.id, after);
  }

  draw(generator: GeneratorRef, line: number) {
    const state = this.stateOf(generator);
    if (state.algorithm !== "philox") throw new Error("Only Philox draws here.");
    this.step("advance", generator, line, { ...state, offset: state.offset + 4 });
  }

  fork(
    line: number,
    covered: GeneratorRef[],
    body: () => void,
    kind: "fork" | "checkpoint" = "fork",
  ) {
    const id = this.history.forks.size;
    const saved = covered.map((generator) => this.stateOf(generator));
    this.add({ t: "forkEntered", id, kind, site: line });
    covered.forEach((generator, i) => this.step("save", generator, line, saved[i], id));
    body();
    if (kind === "fork") {
      covered.forEach((generator, i) => this.step("restore", generator, line, saved[i], id));
    }
    this.add({ t: "forkLeft", id });
  }

  add(event: EventOf<"random" | "forkEntered" | "forkLeft">) {
    this.history.add(event, 0, (id) => ({ t: "site", id, file: "a.py", line: id }));
  }

  get view() {
    return randomView(this.history)!;
  }

  get outline() {
    return this.view.rows.map(({ within, label }) => " ".repeat(within.length) + label);
  }

  private stateOf({ id }: GeneratorRef) {
    return this.states.get(id) ?? philox(100 + id);
  }
}

function times(count: number, pass: (index: number) => void) {
  for (let index = 0; index < count; index++) pass(index);
}

test("a run with nothing random has no view", () => {
  expect(new Script().view).toBeNull();
});

test("a fork in a loop shows what it restored and what escaped, also as text", () => {
  const script = new Script();
  script.step("seed", gpu, 1, philox(42));
  times(10, () => script.fork(2, [cuda], () => script.draw(gpu, 3)));
  expect(script.outline).toEqual([
    "seed 42",
    "10 times",
    " fork",
    "  draw",
    " gpu escaped; restored cuda",
  ]);
  const [restore, escape] = script.view.rows[4].marks;
  expect(restore).toMatchObject({ action: "restore", sameAs: { row: 2, track: 1 } });
  expect(escape).toEqual({
    track: 0,
    action: "escape",
    before: "Philox, seed 42, offset 0",
    after: "Philox, seed 42, offset 4",
    lastPass: { before: "Philox, seed 42, offset 36", after: "Philox, seed 42, offset 40" },
  });
  const table = randomTable(script.view, "a.py");
  expect(table[0]).toEqual(["line", "step", "gpu", "cuda", "state after"]);
  expect(table[4]).toEqual([
    "3",
    ": | draw",
    "draw",
    ".",
    "Philox, seed 42, offset 4 ... offset 40",
  ]);
});

test("nothing escapes a fork whose inner fork restores, nor a checkpoint's first run", () => {
  const script = new Script();
  script.fork(1, [cuda], () => script.fork(2, [gpu], () => script.draw(gpu, 3)));
  script.fork(4, [cuda], () => script.draw(gpu, 5), "checkpoint");
  expect(script.outline).toEqual([
    "fork",
    " fork",
    "  draw",
    " restored gpu",
    "restored cuda",
    "checkpoint",
    " draw",
    "end of checkpoint",
  ]);
});

test("a fork that failed holds nothing, and one that was never left holds the rest", () => {
  const script = new Script();
  script.add({ t: "forkEntered", id: 0, kind: "fork", site: 1, failure: "no CUDA" });
  script.draw(gpu, 2);
  script.add({ t: "forkEntered", id: 1, kind: "fork", site: 3 });
  script.draw(gpu, 4);
  expect(script.outline).toEqual([
    "fork",
    "failed: no CUDA",
    "draw",
    "fork",
    " draw",
    "never left",
  ]);
});

test("one call that seeds two devices is one row, and a reseed links equal states", () => {
  const script = new Script();
  for (const line of [1, 3]) {
    script.step("seed", gpu, line, philox(7));
    script.step("seed", cuda, line, philox(7));
    script.draw(gpu, line + 1);
  }
  const { rows } = script.view;
  expect(rows.map(({ marks }) => marks.map(({ sameAs }) => sameAs?.row))).toEqual([
    [undefined, undefined],
    [undefined],
    [0, 0],
    [1],
  ]);
});

test("loops fold within loops", () => {
  const script = new Script();
  times(5, (epoch) => {
    script.step("seed", gpu, 1, philox(epoch));
    times(1000, () => [2, 3].forEach((line) => script.draw(gpu, line)));
  });
  expect(script.outline).toEqual([
    "5 times",
    " seed 0 … seed 4",
    " 1,000 times",
    "  draw",
    "  draw",
  ]);
  expect(script.view.rows[4].marks[0].lastPass?.after).toBe("Philox, seed 4, offset 8,000");
});

test("a run that does not repeat keeps its ends, and many generators share a track", () => {
  const script = new Script();
  times(5000, (id) => script.draw({ id, device: "gpu", isDefault: false }, id + 1));
  const { tracks, rows } = script.view;
  expect(tracks.map(({ name }) => name)).toEqual(["#0", "#1", "#2", "#3", "#4", "#5", "others"]);
  expect(rows).toHaveLength(201);
  expect(rows[100]).toMatchObject({ kind: "omitted", count: 4800 });
  expect(rows[200].line).toBe(5000);
  expect(randomTable(script.view, "a.py")[16]).toEqual(["...", "4,970 rows more"]);
});

test("NumPy's generator is seeded or not, and advanced or not", () => {
  const script = new Script();
  const state = (hash: string, seeded: boolean) =>
    ({ algorithm: "foreign", seed: "5", seeded, hash }) as const;
  const [before, after] = [state("a", false), state("b", false)];
  script.add({ t: "random", action: "advance", generator: numpy, site: 1, before, after });
  script.step("seed", numpy, 2, state("c", true));
  script.step("advance", numpy, 3, state("d", true));
  const marks = script.view.rows.flatMap((row) => row.marks);
  expect([marks[0].before, ...marks.map((mark) => mark.after)]).toEqual([
    "never seeded, not advanced",
    "never seeded, advanced",
    "seed 5, not advanced",
    "seed 5, advanced",
  ]);
});
