/** A product, convolution, reduction or scan, seen as one sum for each element of its result. */
import { type FloatDtype, isFloat } from "../../../kernels/dtype";
import { type HostTensor, valuesOf } from "../../../kernels/elements";
import { denseLayout, sameShape, type Shape } from "../../../kernels/layout";
import { type CallArgument, isTensorArgument } from "../../ops/call";
import { opTable } from "../../ops/table";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";

export interface Operand {
  readonly dtype: FloatDtype;
  readonly shape: Shape;
  /** Row-major. */
  readonly values: ArrayLike<number>;
  readonly strides: readonly number[];
}

/** The terms of one element: `left[i] * right[i]`, or `left[i]` alone. */
export interface Terms {
  readonly left: Float64Array;
  readonly right: Float64Array | null;
}

export interface Sums {
  /** The dtype of the terms' factors. */
  readonly dtype: FloatDtype;
  /** Whether a matrix unit could compute it, and so round its inputs. */
  readonly isProduct: boolean;
  /** The most terms that one element has. */
  readonly length: number;
  termsAt(coordinates: readonly number[]): Terms;
  readonly biasAt?: (coordinates: readonly number[]) => number;
  /** What becomes of the sum before the bias joins it: a scale, or a root. */
  readonly finish?: (total: number) => number;
}

/** An op's arguments, by the names in its definition. */
export class NamedArguments {
  private readonly byName = new Map<string, CallArgument | undefined>();
  /** The op's name without its overload, the same for its in-place and `out=` forms. */
  readonly kind: string;

  constructor(
    private readonly analysis: Analysis,
    op: Op,
  ) {
    const definition = opTable.get(op.name)?.definition;
    const { args, kwargs } = analysis.callOf(op);
    this.kind = definition?.name.split(".")[1] ?? "";
    Object.keys(definition?.args ?? {}).forEach((name, position) => {
      this.byName.set(name, position < args.length ? args[position] : kwargs[name]);
    });
  }

  has(name: string): boolean {
    return (this.byName.get(name) ?? null) !== null;
  }

  value(name: string): Value | null {
    const argument = this.byName.get(name);
    return isTensorArgument(argument) ? this.analysis.trace.value(argument.id) : null;
  }

  /** Null unless it is a float tensor whose values were kept. */
  operand(name: string): Operand | null {
    const value = this.value(name);
    return operandOf(value && isFloat(value.dtype) ? this.analysis.read(value) : null);
  }

  number(name: string, fallback: number): number {
    return Number(this.byName.get(name) ?? fallback);
  }

  numbers(name: string): number[] {
    const argument = this.byName.get(name) ?? [];
    return (Array.isArray(argument) ? argument : [argument]).map(Number);
  }
}

function operandOf(tensor: HostTensor | null): Operand | null {
  if (!tensor || !isFloat(tensor.dtype)) return null;
  const { dtype, shape } = tensor;
  const values = valuesOf(tensor) as Float64Array;
  return { dtype, shape, values, strides: denseLayout(shape).strides };
}

export function reshaped(operand: Operand, shape: Shape): Operand {
  if (sameShape(operand.shape, shape)) return operand;
  return { ...operand, shape, strides: denseLayout(shape).strides };
}

/** Where an element lies, with the coordinates aligned at the end as in broadcasting. */
export function broadcastPosition({ shape, strides }: Operand, at: readonly number[]): number {
  const skipped = at.length - shape.length;
  return shape.reduce(
    (position, size, dim) => position + (size === 1 ? 0 : at[dim + skipped] * strides[dim]),
    0,
  );
}

export function lineOf({ values }: Operand, start: number, step: number, length: number) {
  const line = new Float64Array(length);
  for (let i = 0; i < length; i++) line[i] = values[start + i * step];
  return line;
}
