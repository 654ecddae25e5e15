/** A repro's ops as straight-line code, in no language yet. */
import type { Dtype } from "../../kernels/dtype";
import type { Shape } from "../../kernels/layout";
import type { Argument } from "../trace/events";
import type { Op } from "../trace/trace";

/** Why no script can show a finding. The message is a clause with no full stop. */
export class CannotShow extends Error {}

export interface Variable {
  name: string;
  /** It holds one tensor for each turn of a loop, and each use takes the next. */
  isSeries?: boolean;
}

export type Term =
  | Exclude<Argument, Argument[] | { tensor: number } | { other: string }>
  | { variable: Variable }
  | Term[];

export interface Step {
  /** An ATen overload, or a function of `torch.nn.functional` as "functional.NAME". */
  readonly name: string;
  readonly args: readonly Term[];
  readonly kwargs: Readonly<Record<string, Term>>;
  /** One for each output. Null where it is an argument that was written in place, or None. */
  readonly targets: readonly (Variable | null)[];
  /** Set where the step only gives an input its strides. */
  readonly laysOutInput?: boolean;
}

/** A dense tensor on the CPU that the script starts from. */
export interface Input extends Variable {
  readonly dtype: Dtype;
  readonly shape: Shape;
  readonly device: string;
  /** Null where the values cannot be had. */
  readonly bytes: Uint8Array | null;
  isWritten: boolean;
  /** It holds positions, so it stays an integer when the other inputs become floats. */
  isIndex: boolean;
}

export interface Program {
  readonly inputs: readonly Input[];
  readonly steps: readonly Step[];
  readonly results: readonly Variable[];
  readonly settings: Op["settings"];
}

export function variablesIn(term: Term): Variable[] {
  if (Array.isArray(term)) return term.flatMap(variablesIn);
  return typeof term === "object" && term !== null && "variable" in term ? [term.variable] : [];
}

export function variablesReadBy({ args, kwargs }: Step): Variable[] {
  return variablesIn([...args, ...Object.values(kwargs)]);
}

/** The program with each argument that is no list changed. */
export function withTerms(program: Program, change: (term: Term) => Term): Program {
  const changed = (term: Term): Term => (Array.isArray(term) ? term.map(changed) : change(term));
  const steps = program.steps.map((step) => ({
    ...step,
    args: step.args.map(changed),
    kwargs: Object.fromEntries(Object.entries(step.kwargs).map(([k, term]) => [k, changed(term)])),
  }));
  return { ...program, steps };
}

const DEVICE = /^(cpu|cuda|gpu|mps|xpu)(:\d{1,2})?$/;

export function isDevice(term: Term): term is string {
  return typeof term === "string" && DEVICE.test(term);
}

/** The devices other than the CPU that the programs use. */
export function acceleratorsOf(programs: readonly Program[]): string[] {
  const named = programs.flatMap(({ inputs, steps }) => [
    ...inputs.map(({ device }) => device),
    ...steps.flatMap(({ args, kwargs }) => [...args, ...Object.values(kwargs)]),
  ]);
  return [...new Set(named.filter(isDevice))].filter((device) => device !== "cpu");
}

/** The "softmax" of "aten._softmax.default", and the "add_" of "aten.add_.Tensor". */
export function functionName({ name }: Pick<Step, "name">): string {
  return (name.split(".")[1] ?? name).replace(/^_+|__$/g, "");
}
