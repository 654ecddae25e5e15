import { createHash } from "node:crypto";
import { argumentText } from "../../engine/inspect/ops/ops";
import type { EngineLanes } from "../../engine/lanes/engine-lanes";
import type { Lane } from "../../engine/lanes/lane";
import { opTable } from "../../engine/ops/table";
import type { Check } from "../../engine/protocol";
import { checkOp, type OpOutcome } from "../../engine/replay/check-op";
import { ulpsFrom } from "../../engine/replay/compare";
import { versionsUnder } from "../../engine/trace/tensor-reader";
import type { Op } from "../../engine/trace/trace";
import type { TraceFolder } from "../../engine/trace/trace-folder";
import { isDtype, isFloat } from "../../kernels/dtype";
import { valuesOf } from "../../kernels/elements";
import { exceptions } from "./exceptions";

type Counts = Record<string, number>;

/** Plain data, so that shards can be added up across processes. */
export interface Tally {
  /** By "lane verdict". */
  verdicts: Counts;
  /** Checked calls by overload. */
  overloads: Counts;
  /** Calls of overloads that the engine lacks. */
  lacking: Counts;
  /** Integer results that differ from PyTorch's where its own are not unique: ties, bad casts. */
  inexactIntegers: Counts;
  /** By "blame: cause". */
  excused: Counts;
  unexplained: Counts;
  examples: Record<string, string>;
}

export function emptyTally(): Tally {
  return {
    verdicts: {},
    overloads: {},
    lacking: {},
    inexactIntegers: {},
    excused: {},
    unexplained: {},
    examples: {},
  };
}

function count(counts: Counts, key: string, by = 1): void {
  counts[key] = (counts[key] ?? 0) + by;
}

export function addTally(total: Tally, { examples, ...part }: Tally): Tally {
  for (const [table, counts] of Object.entries(part)) {
    for (const [key, by] of Object.entries(counts)) count(total[table], key, by);
  }
  total.examples = { ...examples, ...total.examples };
  return total;
}

function callText(folder: TraceFolder, op: Op): string {
  const text = (argument) => argumentText(folder.trace, argument).replaceAll(/ (cpu|cuda:\d)/g, "");
  const keywords = Object.entries(op.kwargs).map(([name, value]) => `${name}=${text(value)}`);
  return `${op.name}(${[...op.args.map(text), ...keywords].join(", ")})`;
}

/** Composite ops dispatch the same small calls over and over, which would flatter the share. */
function fingerprint(folder: TraceFolder, op: Op): string {
  const hash = createHash("md5").update(callText(folder, op));
  for (const input of op.inputs) {
    hash.update(`${input.strides} ${input.offset}`);
    for (const version of versionsUnder(input)) hash.update(folder.regionBytes(version) ?? "");
  }
  return hash.digest("base64");
}

/** Out of scope, rather than failed: no lane is meant to give a verdict on these. */
function isOutOfScope(op: Op, lane: string, { reason, note }: Check): boolean {
  if (reason === "random" || reason === "uninitialized" || reason === "did not finish") return true;
  if (op.results.length === 0 && op.scalar === undefined) return true;
  const tensors = [...op.inputs, ...op.results];
  if (tensors.some(({ dtype, kind }) => kind || !isDtype(dtype))) return true;
  return lane === "webgpu" && reason === "dtype not supported" && /float64/.test(note ?? "");
}

function worstElement({ recorded, lanes }: OpOutcome, lane: string): string {
  const candidates = recorded.flatMap((tensor, slot) => {
    const sides = [
      tensor,
      lanes.get(lane)?.results?.[slot],
      lanes.get("reference")?.results?.[slot],
    ];
    if (!sides.every(Boolean)) return [];
    const [theirs, ours, exact] = sides.map((side) => Array.from(valuesOf(side!)));
    const gaps = theirs.map((value, i) => ulpsFrom(ours[i], value, tensor!.dtype));
    const i = gaps.reduce((best, gap, at) => (gap > gaps[best] ? at : best), 0);
    if (!(gaps[i] > 0)) return [];
    const text = `result ${slot}[${i}]: PyTorch ${theirs[i]}, lane ${ours[i]}, reference ${exact[i]} (${gaps[i].toPrecision(3)} ULPs)`;
    return [text];
  });
  return candidates.join("; ");
}

function countFailure(tally: Tally, folder: TraceFolder, op: Op, outcome: OpOutcome, lane: string) {
  const { check } = outcome.lanes.get(lane)!;
  const dtypes = [...new Set([...op.inputs, ...op.results].map(({ dtype }) => dtype))].join(" ");
  const known = exceptions.find(
    (exception) =>
      exception.op.test(op.name) &&
      (exception.dtype?.test(dtypes) ?? true) &&
      (exception.note?.test(check.note ?? "") ?? true) &&
      (exception.blame === "engine" || check.off === "recorded"),
  );
  count(tally.verdicts, `${lane} ${known?.blame === "pytorch" ? "pytorch" : "failed"}`);
  if (known) return count(tally.excused, `${known.blame}: ${known.cause}`);
  // Where the reference already disagrees with PyTorch, the other lanes add nothing to read.
  const { verdict } = outcome.lanes.get("reference")!.check;
  if (lane !== "reference" && check.off !== "lane" && !["identical", "rounding"].includes(verdict))
    return;
  const key = `${op.name} [${dtypes}] on ${lane}: ${check.reason ?? `off ${check.off}`}`;
  count(tally.unexplained, key);
  tally.examples[key] ??=
    `${callText(folder, op)}\n    ${check.note ?? worstElement(outcome, lane)}`;
}

export async function tallyTrace(
  folder: TraceFolder,
  engine: EngineLanes,
  others: Lane[],
  only: RegExp,
) {
  const tally = emptyTally();
  const seen = new Set<string>();
  for (const op of folder.trace.ops) {
    if (!only.test(op.name) || !op.finished || op.draw) continue;
    if (!opTable.has(op.name)) {
      count(tally.lacking, op.name);
      continue;
    }
    if (seen.size === seen.add(fingerprint(folder, op)).size) continue;
    const outcome = await checkOp(folder, engine, others, op);
    for (const [lane, { check }] of outcome.lanes) {
      if (isOutOfScope(op, lane, check)) continue;
      if (lane === "reference") count(tally.overloads, op.name);
      if (check.verdict === "diverged" || check.verdict === "unchecked") {
        countFailure(tally, folder, op, outcome, lane);
        continue;
      }
      count(tally.verdicts, `${lane} ${check.verdict}`);
      const isInteger = op.results.length > 0 && !op.results.some(({ dtype }) => isFloat(dtype));
      if (isInteger && check.verdict === "rounding") count(tally.inexactIntegers, op.name);
    }
  }
  return tally;
}
