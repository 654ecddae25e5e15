/** Faults in values, which a run in a wider dtype or with another rounding shows up. */
import { type Dtype, dtypes, isDtype, isFloat } from "../../kernels/dtype";
import { valuesOf } from "../../kernels/elements";
import { denseLayout, positionOf } from "../../kernels/layout";
import { sourcesOf } from "../rules/evidence/dataflow";
import { stepKey } from "../rules/evidence/loops";
import type { Op, Value } from "../trace/trace";
import { ownErrorPlan } from "./error-plans";
import {
  blamedOp,
  blamedResult,
  type Difference,
  halfOf,
  numberIn,
  type Plan,
  requireRunnable,
  type Run,
  singleRun,
  type Subject,
} from "./plan";
import { CannotShow, functionName, isDevice, type Step, withTerms } from "./program";
import { isStep } from "./runnable";

/** A cancellation's digits were rounded away within a few ops before the subtraction. */
const LONGEST_HISTORY = 16;
/** Only one vendor's device has these kernels, and none has them in float64. */
const VENDOR_KERNELS = /cudnn|miopen|_mps|fused|_attention(_backward|_forward)?\.|_scaled_mm/;

/** On the CPU, with the dtypes that `isNarrow` picks widened. */
function widened({ program }: Run, isNarrow: (dtype: Dtype) => boolean, wide: Dtype): Run {
  const retyped = withTerms(program, (term) => {
    if (typeof term !== "string") return term;
    if (isDevice(term)) return "cpu";
    return isDtype(term) && isNarrow(term) ? wide : term;
  });
  // Softmax's `half_to_float` is for float16 alone.
  const steps = retyped.steps.map((step) =>
    /^aten\._(log_)?softmax\./.test(step.name)
      ? { ...step, args: step.args.with(-1, false) }
      : step,
  );
  const narrow = program.inputs.filter(({ dtype, isIndex }) => isNarrow(dtype) && !isIndex);
  const default_dtype = wide === "float64" ? wide : program.settings.default_dtype;
  return {
    program: { ...retyped, steps, settings: { ...program.settings, default_dtype } },
    casts: new Map(narrow.map((input) => [input, wide])),
    device: "cpu",
  };
}

function againstFloat64(actual: Run, difference: Difference): Plan {
  const expected = widened(actual, isFloat, "float64");
  return { actual, test: { kind: "differs", expected, source: "float64", difference } };
}

function historyOf(op: Op): Op[] {
  const history = new Set([op]);
  for (const link of history) {
    for (const source of sourcesOf(link)) {
      const isRounded = source.results.some(({ dtype }) => isFloat(dtype));
      const isPortable = isStep(source) && !VENDOR_KERNELS.test(source.name);
      if (isRounded && isPortable && history.size < LONGEST_HISTORY) history.add(source);
    }
  }
  return [...history];
}

/** The turns that feed one another from `first` on, with all that lies between them. */
function loopFrom({ analysis }: Subject, first: Op): Op[] {
  const reach = analysis.flow.downstream([first], isStep);
  const turns = [...reach.keys()].filter((op) => stepKey(op) === stepKey(first));
  const isAlike = (op: Op) => String(op.results[0]?.shape) === String(first.results[0].shape);
  const last = turns.filter(isAlike).reduce((a, b) => (b.index > a.index ? b : a), first);
  const loop = new Set([last]);
  for (const link of loop) {
    for (const source of sourcesOf(link)) if (reach.has(source)) loop.add(source);
  }
  return [...loop];
}

/** Whether the op in float64, from its recorded inputs, makes up most of the finding's error. */
async function errsAlone({ finding, analysis }: Subject, op: Op, result: Value): Promise<boolean> {
  const { element } = finding;
  const reference = await analysis.reference(op, result);
  if (!reference || !element) return false;
  const position = positionOf(denseLayout(result.shape), element.at);
  const exact = Number(valuesOf(reference)[position]);
  const [value, expected] = [numberIn(element.value), numberIn(element.expected)];
  if (Number.isNaN(expected)) return exact !== value;
  if (!Number.isFinite(value)) return Number.isFinite(exact);
  return Math.abs(exact - expected) < Math.abs(value - expected) / 4;
}

/** The fewest ops whose rounding gives the finding's error. */
async function roundingRun(subject: Subject): Promise<Run> {
  const { finding, slicer } = subject;
  const op = blamedOp(subject);
  const result = blamedResult(finding, op);
  if (op.twin) return singleRun(subject, op, result);
  if (!isStep(requireRunnable(op))) {
    throw new CannotShow("the digits were lost in the script's own data, before any op");
  }
  if (await errsAlone(subject, op, result)) return singleRun(subject, op, result);
  const loop = finding.repeats ? loopFrom(subject, op) : [];
  const isCarried = loop.length > 1 && /\bturns?\b/.test(finding.message);
  if (!isCarried) return { program: slicer.program(historyOf(op), [result]) };
  return {
    program: slicer.program(loop, [
      loop[0].results[op.results.indexOf(result)] ?? loop[0].results[0],
    ]),
  };
}

export async function lostDigitsPlan(subject: Subject): Promise<Plan> {
  const { value, expected } = subject.finding.element ?? {};
  const actual = await roundingRun(subject);
  if (expected === undefined) return againstFloat64(actual, { kind: "beyond", rtol: 0, atol: 0 });
  return againstFloat64(actual, halfOf(numberIn(value), numberIn(expected)));
}

/** For a result that float64 would not mend. */
export function specialValuePlan(subject: Subject): Plan {
  const { finding } = subject;
  const op = blamedOp(subject);
  const result = blamedResult(finding, op);
  const recorded = finding.element ? numberIn(finding.element.value) : undefined;
  const isNan =
    recorded === undefined ? result.version?.statistics?.nanCount : Number.isNaN(recorded);
  const value = recorded === 0 ? "zero" : isNan ? "nan" : "inf";
  const mayHaveComeIn = op.inputs.some(({ version }) => {
    const figures = version?.statistics;
    if (!figures || value === "zero") return true;
    const infinities = figures.positiveInfinityCount + figures.negativeInfinityCount;
    return (value === "nan" ? figures.nanCount : infinities) > 0;
  });
  const at = mayHaveComeIn ? finding.element?.at : undefined;
  return { actual: singleRun(subject, op, result), test: { kind: "holds", value, at } };
}

function fitsFloat64(subject: Subject): boolean {
  const { element } = subject.finding;
  const expected = numberIn(element?.expected);
  if (element?.dtype === "float64" || VENDOR_KERNELS.test(blamedOp(subject).name)) return false;
  return Number.isFinite(expected) && expected !== 0;
}

export async function overflowPlan(subject: Subject): Promise<Plan> {
  const refusal = ownErrorPlan(subject, "overflow");
  if (refusal) return refusal;
  const isFinite = Number.isFinite(numberIn(subject.finding.element?.value));
  if (subject.finding.element && isFinite) return lostDigitsPlan(subject);
  if (!fitsFloat64(subject) || !isStep(blamedOp(subject))) return specialValuePlan(subject);
  return againstFloat64(await roundingRun(subject), { kind: "overflowed" });
}

export async function underflowPlan(subject: Subject): Promise<Plan> {
  if (numberIn(subject.finding.element?.value) !== 0) return lostDigitsPlan(subject);
  if (!fitsFloat64(subject)) return specialValuePlan(subject);
  return againstFloat64(await roundingRun(subject), { kind: "flushed" });
}

function blamedRun(subject: Subject): { actual: Run; dtype: string } {
  const op = blamedOp(subject);
  const result = blamedResult(subject.finding, op);
  return { actual: singleRun(subject, op, result), dtype: result.dtype };
}

function withSteps(run: Run, change: (step: Step) => Step): Run {
  return { ...run, program: { ...run.program, steps: run.program.steps.map(change) } };
}

export function intOverflowPlan(subject: Subject): Plan {
  const refusal = ownErrorPlan(subject, "overflow|out of range");
  if (refusal) return refusal;
  const { actual, dtype } = blamedRun(subject);
  const isInteger = (each: Dtype) => dtypes[each].kind === "int";
  const isBeyondInt64 = Math.abs(numberIn(subject.finding.element?.expected)) >= 2 ** 63;
  if (!dtype.endsWith("int64") && !isBeyondInt64) {
    const expected = widened(actual, isInteger, "int64");
    const difference = { kind: "unequal" } as const;
    return { actual, test: { kind: "differs", expected, source: "int64", difference } };
  }
  // A wrap is off by a multiple of the dtype's range, far more than float64 rounds away.
  const expected = withSteps(widened(actual, isInteger, "float64"), (step) =>
    /lshift|left_shift/.test(step.name) ? { ...step, name: "aten.ldexp.Tensor" } : step,
  );
  const difference = { kind: "beyond", rtol: 1e-6, atol: 1 } as const;
  return { actual, test: { kind: "differs", expected, source: "float64", difference } };
}

export function invalidCastPlan(subject: Subject): Plan {
  const { actual, dtype } = blamedRun(subject);
  const { value, inputs, expected: wanted } = subject.finding.element ?? {};
  const losesFractions = Math.abs(numberIn(inputs?.at(-1) ?? wanted) - numberIn(value)) < 1;
  const expected = widened(actual, (each) => each === dtype || isFloat(each), "float64");
  // Any cast to an integer drops a fraction, which is less than 1.
  const difference = { kind: "beyond", rtol: 0, atol: losesFractions ? 0 : 1 - 2 ** -53 } as const;
  return { actual, test: { kind: "differs", expected, source: "float64", difference } };
}

export function remainderSignPlan(subject: Subject): Plan {
  const { actual } = blamedRun(subject);
  const floored = withTerms(actual.program, (term) => (term === "trunc" ? "floor" : term));
  const expected = withSteps({ program: floored }, (step) =>
    functionName(step).startsWith("fmod")
      ? { ...step, name: step.name.replace("fmod", "remainder") }
      : step,
  );
  const difference = { kind: "beyond", rtol: 0, atol: 0 } as const;
  return { actual, test: { kind: "differs", expected, source: "Python's rule", difference } };
}
