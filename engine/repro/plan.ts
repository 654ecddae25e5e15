/** What a script runs, and how it tells whether the fault is there. */
import type { Dtype } from "../../kernels/dtype";
import type { Finding } from "../protocol";
import type { Analysis } from "../rules/analysis";
import type { Op, Value } from "../trace/trace";
import { CannotShow, type Input, type Program } from "./program";
import { isStep, whyNotRunnable } from "./runnable";
import type { Slicer } from "./slicer";

export type Compiler = { kind: "torchscript" } | { kind: "compile"; backend: string };

/** One way to run a program. */
export interface Run {
  readonly program: Program;
  /** The inputs that it takes in another dtype. */
  readonly casts?: ReadonlyMap<Input, Dtype>;
  /** Where all its inputs go, if not where they were. */
  readonly device?: string;
  readonly compiler?: Compiler;
}

/** Which elements of the actual result are wrong, given the expected one. */
export type Difference =
  | { kind: "beyond"; rtol: number; atol: number }
  | { kind: "unequal" }
  | { kind: "overflowed" }
  | { kind: "flushed" };

export type FaultTest =
  /** `source` completes "where … gives". */
  | {
      kind: "differs";
      expected: Run;
      source: string;
      difference: Difference;
      mayChangeShape?: boolean;
    }
  /** With `at`, only that element counts, since the others may have come in so. */
  | { kind: "holds"; value: "nan" | "inf" | "zero"; at?: readonly number[] }
  /** The pattern suits both Python and JavaScript, and ignores case. */
  | { kind: "raises"; pattern: string }
  | { kind: "mixedDtypes" }
  | { kind: "varies" };

export interface Plan {
  readonly actual: Run;
  readonly test: FaultTest;
  /** The CPU will not do in place of the recorded devices. */
  readonly needsDevice?: boolean;
  /** The fault is in dtypes, shapes or devices, so zeros will do for inputs that are missing. */
  readonly needsNoValues?: boolean;
}

export interface Subject {
  readonly finding: Finding;
  readonly analysis: Analysis;
  readonly slicer: Slicer;
}

export function runsOf({ actual, test }: Plan): Run[] {
  return test.kind === "differs" ? [actual, test.expected] : [actual];
}

export function inputsOf(plan: Plan): Input[] {
  return [...new Set(runsOf(plan).flatMap(({ program }) => program.inputs))];
}

export function blamedOp({ finding, analysis }: Subject): Op {
  if (finding.op === null) throw new CannotShow("the finding is about no single op");
  return analysis.trace.op(finding.op);
}

export function requireRunnable(op: Op): Op {
  const why = whyNotRunnable(op);
  if (why) throw new CannotShow(why);
  return op;
}

/** The result that the finding's element is in. */
export function blamedResult({ element }: Finding, op: Op): Value {
  const fits = ({ dtype, shape }: Value) =>
    dtype === element?.dtype &&
    shape.length === element.at.length &&
    element.at.every((index, dim) => index < shape[dim]);
  const fitting = op.results.filter(fits);
  const isNonFinite = ({ version }: Value) => {
    const { nanCount, positiveInfinityCount, negativeInfinityCount } = version?.statistics ?? {};
    return Boolean(nanCount || positiveInfinityCount || negativeInfinityCount);
  };
  const result = fitting.find(isNonFinite) ?? fitting.at(0) ?? op.results.at(0);
  if (!result) throw new CannotShow(`${op.name} gives no tensor to test`);
  return result;
}

/** A compiled call as the ops of its eager twin, which the script compiles again. */
export function compiledRun({ analysis, slicer }: Subject, call: Op, result: Value): Run {
  const eager = call.twin?.pairs.find(({ compiled }) => compiled === result)?.eager;
  if (!eager) throw new CannotShow(`${call.name} has no eager twin to compile`);
  const ops = analysis.trace.ops.filter(({ twinOf }) => twinOf === call);
  for (const op of ops) if (!op.name.startsWith("aten.")) requireRunnable(op);
  const [family, backend] = call.name.split(".");
  const compiler: Compiler =
    family === "torchscript"
      ? { kind: "torchscript" }
      : {
          kind: "compile",
          backend: /^(aot_eager|eager|cudagraphs)$/.test(backend) ? backend : "inductor",
        };
  const steps = ops.filter((op) => isStep(op) && op.scalar === undefined);
  return { program: slicer.program(steps, [eager]), compiler };
}

/** The op alone, on its recorded inputs. */
export function singleRun(subject: Subject, op: Op, result: Value): Run {
  if (op.twin) return compiledRun(subject, op, result);
  return { program: subject.slicer.program([requireRunnable(op)], [result]) };
}

/** A number as a finding writes it. NaN where there is none. */
export function numberIn(text: string | undefined): number {
  return Number(text?.replace(/inf$/, "Infinity"));
}

/** A difference counts from half of the recorded one, in size and in proportion together. */
export function halfOf(value: number, expected: number): Difference {
  const share = Math.abs(value - expected) / 4;
  if (!Number.isFinite(share)) return { kind: "beyond", rtol: 0.01, atol: 0 };
  const rounded = (bound: number) => Number(bound.toPrecision(2));
  const rtol = expected === 0 ? 0 : Math.min(share / Math.abs(expected), 0.25);
  return { kind: "beyond", rtol: rounded(rtol), atol: rounded(share) };
}
