/** Faults that show against another device, path, layout, shape or run. */
import { elementCount, isContiguous, type Shape } from "../../kernels/layout";
import { REFERENCE } from "../lanes/engine-lane";
import { homeOf } from "../lanes/torch-ops";
import { crossingAt } from "../rules/broadcast/crossings";
import { reducedAxes } from "../rules/broadcast/op-kinds";
import { misalignmentAt } from "../rules/broadcast/wrong-axis";
import { isView } from "../rules/evidence/dataflow";
import { effectOn } from "../rules/evidence/effect";
import { lineKey } from "../rules/evidence/places";
import { differsFromTwin } from "../rules/paths/diagnosis";
import { failedTestsIn } from "../rules/paths/failed-tests";
import { type Both, both, partingOf } from "../rules/paths/parting";
import { tensorIds } from "../trace/arguments";
import type { Op, Value } from "../trace/trace";
import { ownErrorPlan } from "./error-plans";
import {
  blamedOp,
  blamedResult,
  compiledRun,
  type Difference,
  halfOf,
  numberIn,
  type Plan,
  requireRunnable,
  type Run,
  singleRun,
  type Subject,
} from "./plan";
import { CannotShow, isDevice, type Step, type Variable, withTerms } from "./program";
import { isStep } from "./runnable";

/** Another order of summation stays below this, even in 16 bits. */
const BEYOND_ROUNDING: Difference = { kind: "beyond", rtol: 0.02, atol: 1e-6 };

function differs(actual: Run, expected: Run, source: string, difference: Difference): Plan {
  return { actual, test: { kind: "differs", expected, source, difference } };
}

/** Null where the values are gone, or are equal. */
function gapBetween({ analysis }: Subject, sides: Both<Value>): Difference | null {
  const [first, second] = both(sides, (side) => analysis.read(side));
  const isAlike = first && second && String(first.shape) === String(second.shape);
  const worst = isAlike ? effectOn(first, second)?.worst : undefined;
  return worst ? halfOf(Number(worst.faulty), Number(worst.mended)) : null;
}

function recordedGap({ finding: { element } }: Subject): Difference {
  if (element?.expected === undefined) return { kind: "beyond", rtol: 0, atol: 0 };
  return halfOf(numberIn(element.value), numberIn(element.expected));
}

/** Half the widest gap to another device. A finding's element is set beside the reference instead. */
function gapToOtherDevice(subject: Subject, op: Op, result: Value): Difference {
  const { analysis, finding } = subject;
  const recorded = analysis.read(result);
  const effects = [...op.checks.keys()].flatMap((lane) => {
    const other = lane === REFERENCE ? null : analysis.laneResult(op, lane, result);
    return (recorded && other && effectOn(recorded, other)) ?? [];
  });
  const worst = effects.sort((a, b) => b.gap - a.gap).at(0)?.worst;
  if (worst) return halfOf(Number(worst.faulty), Number(worst.mended));
  const { value, expected = value } = finding.element ?? {};
  return value === expected ? BEYOND_ROUNDING : recordedGap(subject);
}

export function deviceDivergencePlan(subject: Subject): Plan {
  const missingKernel = ownErrorPlan(subject, "not (currently )?implemented|could not run|support");
  if (missingKernel) return { ...missingKernel, needsDevice: true };
  const op = blamedOp(subject);
  const result = blamedResult(subject.finding, op);
  const actual = singleRun(subject, op, result);
  const homes = subject.analysis.ops.map(homeOf).filter(isDevice);
  const device = homeOf(op) === "cpu" ? homes.find((home) => home !== "cpu") : "cpu";
  if (!device) throw new CannotShow("the script used no second device");
  const program = withTerms(actual.program, (term) => (isDevice(term) ? device : term));
  const source = device === "cpu" ? "the CPU" : "the other device";
  return {
    ...differs(actual, { program, device }, source, gapToOtherDevice(subject, op, result)),
    needsDevice: true,
  };
}

function twinPlan(subject: Subject, call: Op): Plan | null {
  for (const { compiled, eager } of call.twin?.pairs ?? []) {
    const gap = gapBetween(subject, [compiled, eager]);
    if (!gap) continue;
    const actual = compiledRun(subject, call, compiled);
    return differs(actual, { program: actual.program }, "eager code", gap);
  }
  return null;
}

export function pathDivergencePlan(subject: Subject): Plan {
  const { finding, analysis, slicer } = subject;
  const symptom = finding.chain.at(-1);
  const symptomOp = typeof symptom?.op === "number" ? analysis.trace.op(symptom.op) : null;
  const ofTwin = symptomOp?.twin && twinPlan(subject, symptomOp);
  if (ofTwin) return ofTwin;

  const turns = failedTestsIn(analysis)
    .flat()
    .filter(({ op, site }) => symptom && op === symptomOp && lineKey(site) === lineKey(symptom));
  const test = turns.findLast(({ fatal }) => fatal) ?? turns.at(0);
  const parting = test && partingOf(analysis, test.sides);
  if (!test || !parting) throw new CannotShow("the trace does not hold both sides' histories");
  const ops = parting.own.flat();
  const call = ops.map((op) => op.within ?? op).find(differsFromTwin);
  const ofCall = call && twinPlan(subject, call);
  if (ofCall) return ofCall;

  for (const op of ops) if (!op.name.startsWith("aten.")) requireRunnable(op);
  if (!ops.some(isStep)) throw new CannotShow("neither side is computed by ops that can run again");
  const [actual, expected] = both(parting.own, (own, side) => ({
    program: slicer.program(own.filter(isStep), [test.sides[side]]),
  }));
  const gap = gapBetween(subject, test.sides) ?? recordedGap(subject);
  return differs(actual, expected, "the other path", gap);
}

/** The operand that lacks an axis or has one too many, and the shape that pairs it rightly. */
function pairingAt({ analysis }: Subject, op: Op): { op: Op; operand: Value; shape: Shape } {
  const crossing = crossingAt(analysis, op);
  if (crossing) {
    const { column, flat } = crossing;
    // A loss expands its operands first. Its kernel would do the same, for whatever shapes it gets.
    const args = op.args.map((given) => {
      const [input] = Array.isArray(given)
        ? []
        : tensorIds(given).map((id) => analysis.trace.value(id));
      const original = [column, flat].find((each) => each === input?.producer?.inputs[0]);
      return original && input !== column && input !== flat ? { tensor: original.id } : given;
    });
    return { op: { ...op, args }, operand: column, shape: flat.shape };
  }
  const misalignment = misalignmentAt(op);
  if (!misalignment) throw new CannotShow("the trace does not hold the two operands");
  const { reduction, reduced, whole, belongsTo } = misalignment;
  const axes = reducedAxes(reduction);
  const kept = reduction.inputs[0].shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
  const along = whole.shape.map((size, axis) => (axis === belongsTo ? size : 1));
  const isAlong = elementCount(along) === elementCount(reduced.shape);
  return { op, operand: reduced, shape: isAlong ? along : kept };
}

export function broadcastPlan(subject: Subject): Plan {
  const { op, operand, shape } = pairingAt(subject, requireRunnable(blamedOp(subject)));
  const program = subject.slicer.program([op], op.results.slice(0, 1));
  const last = program.steps[program.steps.length - 1];
  const position = op.args.findIndex((given) => tensorIds(given)[0] === operand.id);
  if (position < 0) throw new CannotShow("the trace does not hold the two operands");
  const paired: Variable = { name: "paired" };
  const args = [last.args[position], [...shape]];
  const steps: Step[] = [
    ...program.steps.slice(0, -1),
    { name: "aten.reshape.default", args, kwargs: {}, targets: [paired] },
    { ...last, args: last.args.with(position, { variable: paired }) },
  ];
  const difference = { kind: "beyond", rtol: 0, atol: 0 } as const;
  const expected = { program: { ...program, steps } };
  const source = "the right pairing";
  return {
    actual: { program },
    test: { kind: "differs", expected, source, difference, mayChangeShape: true },
  };
}

export function layoutPlan(subject: Subject): Plan {
  const refusal = ownErrorPlan(subject, "stride|contiguous");
  if (refusal) return refusal;
  const op = requireRunnable(blamedOp(subject));
  const readsStrides =
    op.name.startsWith("aten.as_strided.") || (!isView(op) && subject.finding.element);
  const hasOddInput = op.inputs.some((input) => !isContiguous(input) || input.offset > 0);
  if (!readsStrides || !hasOddInput || /clone|reshape/.test(op.name)) {
    throw new CannotShow("it is about which tensors share memory, which no one op shows");
  }
  const actual = singleRun(subject, op, blamedResult(subject.finding, op));
  const steps = actual.program.steps.flatMap((step): Step[] => {
    const [variable] = step.targets;
    if (!step.laysOutInput || !variable) return [step];
    const kwargs = { memory_format: "contiguous_format" };
    return [
      step,
      { name: "aten.clone.default", args: [{ variable }], kwargs, targets: [variable] },
    ];
  });
  const expected = { program: { ...actual.program, steps } };
  return differs(actual, expected, "a contiguous copy", BEYOND_ROUNDING);
}

export function nondeterminismPlan(subject: Subject): Plan {
  const op = requireRunnable(blamedOp(subject));
  if (!isStep(op)) throw new CannotShow("the numbers that vary come from outside PyTorch");
  if (subject.finding.message.startsWith("Updates through repeated indices")) {
    throw new CannotShow("the same updates are lost in every run");
  }
  const actual = singleRun(subject, op, blamedResult(subject.finding, op));
  return { actual, test: { kind: "varies" }, needsDevice: true };
}
