/** The part of each recorded tensor that a candidate keeps. */
import { dtypes } from "../../kernels/dtype";
import { denseBytes, type HostTensor } from "../../kernels/elements";
import { elementCount, type Layout, sameShape, type Shape } from "../../kernels/layout";
import { opTable } from "../ops/table";
import type { Argument } from "../trace/events";
import type { Op, Value } from "../trace/trace";
import { placeOf } from "./dependencies";

/** The indices kept, in rising order, by `dimensionKey`. A dimension that is absent is whole. */
export type Slices = ReadonlyMap<string, readonly number[]>;

const HOLDS_A_SHAPE = /^(size|shape|\w+_sizes|normalized_shape|input_size)$/;

export function dimensionKey(value: Value, dim: number): string {
  return `${placeOf(value)} @${dim}`;
}

export function slicedShape(value: Value, slices: Slices): number[] {
  return value.shape.map((size, dim) => slices.get(dimensionKey(value, dim))?.length ?? size);
}

/** The recorded strides or, for another shape, gapless ones in the same order. */
export function layoutLike(recorded: Layout, shape: Shape): Layout {
  if (sameShape(recorded.shape, shape)) return { shape, strides: recorded.strides, offset: 0 };
  const strideOf = (dim: number) => recorded.strides[dim] ?? 1;
  const innermostFirst = [...shape.keys()].sort((a, b) => strideOf(a) - strideOf(b) || b - a);
  const strides = shape.map(() => 0);
  let step = 1;
  for (const dim of innermostFirst) {
    if (strideOf(dim) === 0) continue;
    strides[dim] = step;
    step *= Math.max(shape[dim], 1);
  }
  return { shape, strides, offset: 0 };
}

/** The kept elements of a value, in row-major order. */
export function slicedBytes(tensor: HostTensor, value: Value, slices: Slices): Uint8Array {
  const shape = slicedShape(value, slices);
  if (sameShape(shape, value.shape)) return denseBytes(tensor);
  const itemSize = dtypes[tensor.dtype].bytes;
  const kept = shape.map((_, dim) => slices.get(dimensionKey(value, dim)));
  const bytes = new Uint8Array(elementCount(shape) * itemSize);
  let filled = 0;
  function copy(dim: number, position: number): void {
    if (dim === shape.length) {
      for (let i = 0; i < itemSize; i++) bytes[filled++] = tensor.bytes[position * itemSize + i];
      return;
    }
    for (let i = 0; i < shape[dim]; i++) {
      copy(dim + 1, position + (kept[dim]?.[i] ?? i) * tensor.strides[dim]);
    }
  }
  copy(0, tensor.offset);
  return bytes;
}

function parametersOf(op: Op): string[] {
  return Object.keys(opTable.get(op.name)?.definition.args ?? {});
}

export function argumentNamed(op: Op, name: string): Argument | undefined {
  return op.args[parametersOf(op).indexOf(name)] ?? op.kwargs[name];
}

/** A list of sizes describes the last dimensions of a result or, failing that, of an input. */
function followShape(op: Op, sizes: readonly Argument[], slices: Slices): Argument[] {
  const describes = ({ shape }: Value) =>
    shape.length >= sizes.length &&
    sizes.every((size, i) => size === -1 || size === shape.at(i - sizes.length));
  const described = [...op.results, ...op.inputs].find(describes);
  if (!described) return [...sizes];
  const shape = slicedShape(described, slices);
  return sizes.map((size, i) => (size === -1 ? size : shape[shape.length - sizes.length + i]));
}

function dimOf(op: Op): number {
  const rank = op.inputs[0].shape.length;
  return (Number(argumentNamed(op, "dim") ?? 0) + rank) % rank;
}

/** A slice stops as far from the end as it did, so that `x[:-1]` still pairs with `x[1:]`. */
function followEnd(op: Op, end: number, slices: Slices): number {
  const [input] = op.inputs;
  const dim = dimOf(op);
  if (end < 0 || end > input.shape[dim]) return end;
  return Math.max(0, slicedShape(input, slices)[dim] - (input.shape[dim] - end));
}

/** Where `select` finds its row among those that are left. */
function followIndex(op: Op, index: number, slices: Slices): number {
  const [input] = op.inputs;
  const dim = dimOf(op);
  const kept = slices.get(dimensionKey(input, dim));
  if (!kept) return index;
  return Math.max(0, kept.indexOf(index < 0 ? index + input.shape[dim] : index));
}

/** The op's positional arguments, with the sizes and indices among them made to fit the slices. */
export function slicedArguments(op: Op, slices: Slices): Argument[] {
  const parameters = parametersOf(op);
  return op.args.map((argument, position) => {
    const name = parameters[position] ?? "";
    if (Array.isArray(argument) && HOLDS_A_SHAPE.test(name)) {
      return followShape(op, argument, slices);
    }
    if (typeof argument !== "number") return argument;
    if (op.name === "aten.select.int" && name === "index") return followIndex(op, argument, slices);
    if (op.name === "aten.slice.Tensor" && name === "end") return followEnd(op, argument, slices);
    const isLength = /^aten\.(arange\.default|eye\.default)$/.test(op.name) && position === 0;
    const result = op.results.at(0);
    return isLength && result?.shape[0] === argument ? slicedShape(result, slices)[0] : argument;
  });
}
