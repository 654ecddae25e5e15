/** An op gives another result when its inputs hold the same elements in contiguous memory. */
import { isFloat } from "../../../kernels/dtype";
import { isContiguous } from "../../../kernels/layout";
import { elementText } from "../../inspect/number-text";
import { REFERENCE } from "../../lanes/engine-lane";
import type { Lane } from "../../lanes/lane";
import { TORCH_PREFIX } from "../../lanes/torch-lane";
import { type Aligned, alignTensors } from "../../replay/recorded";
import type { Op, Value } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { mismatchesIn, mismatchLink } from "../evidence/comparisons";
import { isView, writersOf } from "../evidence/dataflow";
import { type Effect, effectOn } from "../evidence/effect";
import { harmOf } from "../evidence/harm";
import { bySteps, repeatsOf } from "../evidence/loops";
import { fatalOp } from "../evidence/outcomes";
import * as wording from "../evidence/wording";
import { withContents } from "./contents";
import { nameText, stridesOrigin, stridesText } from "./strides";

const rule = "layout-dependent";
const TRIES_PER_STEP = 3;
/** Of the largest element. Another order of summation stays far below these. */
const BEYOND_ROUNDING = { wide: 1e-3, narrow: 0.05 };
const FIX =
  "Call `.contiguous()` on the input first, or make the kernel honour strides and offset.";

function oddInput({ inputs }: Op): Value | undefined {
  const strided = inputs.filter(({ version }) => version);
  return strided.find((value) => !isContiguous(value)) ?? strided.find(({ offset }) => offset > 0);
}

/** PyTorch's own kernels are suspected only once the reference has found them wrong. */
function isSuspect(op: Op): boolean {
  const isOff = op.checks.get(REFERENCE)?.check.verdict === "diverged";
  if (op.name.startsWith("aten.") && !isOff) return false;
  return op.finished && !op.draw && !op.twin && !isView(op) && oddInput(op) !== undefined;
}

/** The stand-in's kernels are the CPU's. */
async function laneOf(analysis: Analysis, op: Op): Promise<Lane | null> {
  const home = await analysis.homeLane(op);
  return home ?? (analysis.trace.standIn ? analysis.lane(`${TORCH_PREFIX}cpu`) : null);
}

async function runContiguous(analysis: Analysis, lane: Lane, op: Op): Promise<Aligned | null> {
  // A replay puts inputs of one storage back into one, where contiguous copies would collide.
  const apart = op.inputs.map((value) => ({
    ...value,
    version: value.version && { ...value.version, storage: value.id },
  }));
  try {
    const call = analysis.callOf(op, (recorded) => withContents(recorded, recorded.read(recorded)));
    return alignTensors(op, await lane.run({ ...call, op: { ...op, inputs: apart } }));
  } catch {
    return null;
  }
}

function differenceOf(op: Op, one: Aligned, other: Aligned): [Value, Effect] | null {
  for (const [slot, result] of op.results.entries()) {
    const [left, right] = [one[slot], other[slot]];
    const effect = left && right && effectOn(left, right);
    const isNarrow = [...op.inputs, result].some(({ dtype }) => /float(16|8)/.test(dtype));
    const allowed = isFloat(result.dtype) ? BEYOND_ROUNDING[isNarrow ? "narrow" : "wide"] : 0;
    if (effect && effect.gap > allowed) return [result, effect];
  }
  return null;
}

/** For a custom op that cannot be run again, a failed comparison of its result is the evidence. */
function untested(analysis: Analysis, op: Op): Suspicion | null {
  const { trace, flow, lineage } = analysis;
  const input = op.inputs.find((value) => !isContiguous(value));
  if (!input || op.name.startsWith("aten.")) return null;
  const failures = mismatchesIn(lineage);
  const failureAfter = (call: Op) => {
    const reach = flow.downstream([call]);
    return failures.find(({ sides }) => sides.flatMap(writersOf).some((each) => reach.has(each)));
  };
  const failure = failureAfter(op);
  const plain = analysis.ops.find(
    ({ name, inputs }) => name === op.name && inputs.every(isContiguous),
  );
  if (!failure || (plain && failureAfter(plain) && failureAfter(plain) !== failure)) return null;
  const given = `${wording.opText(trace, op)} is given ${stridesText(input)}`;
  return {
    rule,
    severity: failure.fatal ? "error" : "warning",
    ...wording.blame(op),
    message: `The result may depend on the strides. ${given}, and its result fails the comparison on line ${failure.site.line}. The op could not be run again on a contiguous copy to confirm that.`,
    fix: FIX,
    chain: [
      ...stridesOrigin(trace, input),
      wording.linkAt(op.site, given, op),
      mismatchLink(failure),
    ],
    spoils: [...flow.downstream([op]).keys()],
  };
}

async function examine(analysis: Analysis, op: Op): Promise<Suspicion | null> {
  const { trace } = analysis;
  const lane = await laneOf(analysis, op);
  const contiguous = lane && (await runContiguous(analysis, lane, op));
  if (!lane || !contiguous) return untested(analysis, op);
  const recorded = op.results.map((value) => analysis.read(value));
  const difference = differenceOf(op, recorded, contiguous);
  if (!difference) return null;
  // An op with a state or a generator of its own differs from one call to the next anyway.
  const again = await lane.run(analysis.callOf(op)).catch(() => null);
  const strided = again && alignTensors(op, again);
  if (!strided || !differenceOf(op, strided, contiguous)) return null;
  const twice = await runContiguous(analysis, lane, op);
  if (!twice || differenceOf(op, twice, contiguous)) return null;

  const matters = ({ changed, gap }: Effect) => changed > 0 || gap > BEYOND_ROUNDING.wide;
  const harm = await harmOf(analysis, [op], { matters, mend: () => contiguous });
  const arrival = harm ?? analysis.outcomes.reachedFrom([op]);
  if (!arrival) return null;
  const [{ dtype }, { worst, changed, total }] = difference;
  const [value, expected] = [worst.faulty, worst.mended].map((each) => elementText(each, dtype));
  const input = oddInput(op) as Value;
  const layout = stridesText(input) + (input.offset > 0 ? ` and offset ${input.offset}` : "");
  const share = changed > 0 ? wording.shareText(changed, total) : "";
  const gives = `${wording.opText(trace, op)} gives ${value}${wording.atText(worst.at)}`;
  const origin = `${gives}, and ${expected} on a contiguous copy${share}`;
  const onward = arrival.path.length > 1 ? ` ${wording.outcomeText(trace, arrival)}` : "";
  return {
    rule,
    severity: harm ? wording.severityOf(harm) : "warning",
    ...wording.blame(op),
    message: `The result depends on the strides. On ${nameText(trace, input, "its input")}, ${layout}, ${origin}.${onward}`,
    fix: FIX,
    chain: [...stridesOrigin(trace, input), ...wording.chainOf(trace, arrival, origin)],
    element: { at: worst.at, dtype, value, expected },
    spoils: [...(harm?.isSeen ? harm.spoilt : analysis.flow.downstream([op]).keys())],
  };
}

/** The op that ended the script would have taken the same elements in contiguous memory. */
async function refusal(analysis: Analysis): Promise<Suspicion[]> {
  const { trace } = analysis;
  const op = fatalOp(trace);
  const input = op?.raised && op.inputs.find((value) => value.version && !isContiguous(value));
  if (!op || !input) return [];
  const isReshape = /view size is not compatible|allow no such view/.test(op.raised?.message ?? "");
  if (!isReshape) {
    const lane = op.name.startsWith("aten.") ? null : await laneOf(analysis, op);
    if (!lane || !(await runContiguous(analysis, lane, op))) return [];
  }
  const name = wording.opText(trace, op);
  const origins = stridesOrigin(trace, input);
  const from = origins.map(({ line }) => `, which it got on line ${line}`).join("");
  return [
    {
      rule,
      severity: "error",
      ...wording.blame(op),
      message: `${name} needs contiguous memory. ${nameText(trace, input, "Its input")} is ${stridesText(input)}${from}.`,
      fix: isReshape
        ? "Use `reshape`, which copies when it must, or call `.contiguous()` first."
        : FIX,
      chain: [...origins, wording.linkAt(op.site, `${name} raises`, op)],
      spoils: [op],
    },
  ];
}

export async function strideBlindKernels(analysis: Analysis): Promise<Suspicion[]> {
  const found: Suspicion[] = [];
  for (const step of bySteps(analysis.ops.filter(isSuspect))) {
    const layoutOf = (op: Op) => op.inputs.map(stridesText).join();
    const firstOfEach = new Map(step.toReversed().map((op) => [layoutOf(op), op]));
    const tried = [...firstOfEach.values()].sort((a, b) => a.index - b.index);
    for (const op of tried.slice(0, TRIES_PER_STEP)) {
      const suspicion = await examine(analysis, op);
      if (!suspicion) continue;
      const alike = step.filter((other) => layoutOf(other) === layoutOf(op));
      found.push({ ...suspicion, repeats: repeatsOf(analysis.trace, alike) });
      break;
    }
  }
  return [...found, ...(await refusal(analysis))];
}
