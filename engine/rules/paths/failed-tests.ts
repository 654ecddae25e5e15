/** Where the script tested two tensors for agreement, and how it took their difference. */
import path from "node:path";
import { isFloat } from "../../../kernels/dtype";
import { sameShape } from "../../../kernels/layout";
import type { Op, Site, Trace, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import {
  type Comparison,
  endedAt,
  failedAnAssertion,
  raisedJustAfter,
} from "../evidence/comparisons";
import { shortName, writersOf } from "../evidence/dataflow";
import { lineKey } from "../evidence/places";
import type { Both } from "./parting";

const TESTS = /^(equal|allclose)$/;
const ELEMENTWISE = /^(eq|ne|isclose|sub|dist|mse_loss|l1_loss)$/;
const MEASURES =
  /^(abs|pow|sqrt|a?max|mean|sum|div|mul|.*norm|all|any|[lg][te]|eq|ne|bitwise_.*|logical_.*|count_nonzero|to_copy|local_scalar_dense)$/;
const LONGEST_MEASURE = 16;
const NUMBER = /\d+\.?\d*(?:e[-+]?\d+)?/gi;
/** A number counts as printed where the output has one this near to it. */
const PRINTED_SHARE = 0.05;

export interface FailedTest extends Comparison {
  /**
   * `failed`: a test said no, and the script ended, caught the error or printed that answer.
   * `measured`: it only printed how far apart they are.
   */
  readonly how: "failed" | "measured";
}

/** The ops that do nothing but measure this op's result. Empty if anything else uses it. */
function measuresOf({ flow }: Analysis, op: Op): Op[] {
  const chain = new Set([op]);
  for (const link of chain) {
    for (const next of flow.consumersOf(link)) {
      if (!MEASURES.test(shortName(next)) || chain.size > LONGEST_MEASURE) return [];
      chain.add(next);
    }
  }
  return [...chain];
}

/** What a test's answer says of the two sides. Undefined for an op that is no test. */
function saysTheyAgree(op: Op, chain: readonly Op[]): boolean | undefined {
  if (typeof op.scalar !== "boolean") return undefined;
  const last = chain.findLast((link) => /^([lg][te]|eq|ne|bitwise_or_)$/.test(shortName(link)));
  return last && /^(g[te]|ne)$/.test(shortName(last)) ? !op.scalar : op.scalar;
}

/** `if gap > bound: raise …` tests a Python number, so no op shows the test. */
function raisedAfter(trace: Trace, op: Op): boolean {
  const types = /^(Value|Runtime)?Error$|^Exception$/;
  return op === trace.ops.at(-1) && raisedJustAfter(trace, op.site, types);
}

/** A test runner catches the assertion, prints its traceback and exits with an error. */
function failedUnitTest({ ending, output: { stderr } }: Trace, { file, line }: Site): boolean {
  if (ending?.error?.type !== "Exit" || !stderr.includes("AssertionError")) return false;
  return stderr.includes(`${path.basename(file ?? "")}", line ${line},`);
}

/** A view or a move to the CPU is still the same side. */
function pairKey(sides: Both<Value>): string {
  const keys = sides.map((side) => `${writersOf(side).at(0)?.index ?? -side.id} ${side.offset}`);
  return String(keys.sort());
}

class Search {
  readonly failed: FailedTest[] = [];
  readonly passed = new Set<string>();
  private readonly printedFalse: boolean;
  private printedNumbers?: number[];

  constructor(private readonly analysis: Analysis) {
    // The trace cannot tell `print(equal(…))` from `assert not equal(…)`, but the output can.
    const printed = analysis.trace.output.stdout.match(/\bfalse\b/gi)?.length ?? 0;
    const refusals = analysis.ops.filter((op) => op.scalar === false && TESTS.test(shortName(op)));
    this.printedFalse = printed >= Math.max(1, refusals.length);
  }

  consider(op: Op): void {
    const [left, right] = op.inputs;
    const chain = op.scalar === undefined ? measuresOf(this.analysis, op) : [op];
    const ends = chain.flatMap((link) =>
      this.analysis.outcomes
        .of(link)
        .flatMap((outcome) => (outcome.kind === "read" ? { link, outcome } : [])),
    );
    const answers = ends.map(({ link }) => saysTheyAgree(link, chain));
    if (answers.includes(true) && !answers.includes(false)) {
      this.passed.add(pairKey([left, right]));
      return;
    }
    const { trace } = this.analysis;
    const fatal = ends.some(
      ({ link, outcome }) =>
        outcome.fatal || raisedAfter(trace, link) || failedUnitTest(trace, link.site),
    );
    const found = { site: op.site, op, sides: [left, right] as const, fatal };
    const names = chain.map(shortName);
    const asks = TESTS.test(names[0]) || (names[0] !== "sub" && names.includes("all"));
    if (fatal) this.failed.push({ ...found, how: "failed" });
    else if (!isFloat(left.dtype) || ends.length === 0) return;
    else if ((asks || answers.includes(false)) && this.printedFalse) {
      this.failed.push({ ...found, how: "failed" });
    } else if (names[0] === "sub" && names.some((name) => /max|norm/.test(name))) {
      const isShown = ends.some(({ link, outcome }) => outcome.value ?? this.isPrinted(link));
      if (isShown) this.failed.push({ ...found, how: "measured" });
    }
  }

  private isPrinted({ scalar }: Op): boolean {
    if (typeof scalar !== "object" || scalar === null || !("float" in scalar)) return false;
    const size = Math.abs(Number(scalar.float));
    const { stdout } = this.analysis.trace.output;
    this.printedNumbers ??= (stdout.match(NUMBER) ?? []).slice(-1000).map(Number);
    return this.printedNumbers.some((each) => Math.abs(each - size) < PRINTED_SHARE * size);
  }
}

/** Two tensors that the failing assertion turned into arrays or numbers, as for NumPy's tests. */
function assertedOutside({ trace, ops }: Analysis): FailedTest[] {
  if (!failedAnAssertion(trace)) return [];
  const numbers = ops.slice(-8).filter((op) => shortName(op) === "local_scalar_dense");
  const taken = [
    trace.observations.filter(({ how }) => how === "converted"),
    numbers.map(({ site, inputs }) => ({ site, value: inputs[0] })),
  ].map((reads) => reads.filter(({ site }) => endedAt(trace, site, null)).slice(-2));
  return taken.flatMap(([first, second]): FailedTest[] => {
    if (!second) return [];
    const sides = [first.value, second.value] as const;
    return [{ site: second.site, op: null, sides, fatal: true, how: "failed" }];
  });
}

/** The turns of each line that compares, with the line that ended the script first. */
export function failedTestsIn(analysis: Analysis): FailedTest[][] {
  const { trace } = analysis;
  const search = new Search(analysis);
  const differentiated = new Set(analysis.ops.map((op) => op.backward?.forward));
  for (const op of analysis.ops) {
    if (op.inputs.length !== 2 || op.backward || op.within || !op.finished) continue;
    const name = shortName(op);
    const compares = TESTS.test(name) || ELEMENTWISE.test(name);
    if (compares && !differentiated.has(op.index)) search.consider(op);
  }
  for (const { site, actual, expected, passed } of trace.comparisons) {
    const sides = [actual, expected] as const;
    const fatal = endedAt(trace, site, null) || failedUnitTest(trace, site);
    if (passed) search.passed.add(pairKey(sides));
    else search.failed.push({ site, op: null, sides, fatal, how: "failed" });
  }
  if (!search.failed.some(({ fatal }) => fatal)) search.failed.push(...assertedOutside(analysis));

  const byLine = new Map<string, FailedTest[]>();
  for (const test of search.failed) {
    const [left, right] = test.sides;
    if (left === right || !sameShape(left.shape, right.shape)) continue;
    if (!test.fatal && search.passed.has(pairKey(test.sides))) continue;
    const key = `${lineKey(test.site)} ${test.how}`;
    const turns = byLine.get(key) ?? [];
    turns.push(test);
    byLine.set(key, turns);
  }
  const rank = ([{ how }]: FailedTest[]) => Number(how === "measured");
  const endsScript = (turns: FailedTest[]) => Number(turns.some(({ fatal }) => fatal));
  return [...byLine.values()].sort((a, b) => endsScript(b) - endsScript(a) || rank(a) - rank(b));
}
