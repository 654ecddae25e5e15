/** Small builders for graphs of primitives, and seeded inputs for them. */
import { type ComputeDtype, type Dtype, integerRange, isFloat } from "../../kernels/dtype";
import { decode, type Element, encode } from "../../kernels/elements";
import { floatFormats } from "../../kernels/float-format";
import { denseLayout, type Shape } from "../../kernels/layout";
import type { Backend, Combiner, MapFunction, Node, View } from "../../kernels/primitives";

export function viewOf(node: Node): View {
  return { node, ...denseLayout(node.shape) };
}

export function rawData(dtype: Dtype, shape: Shape, bytes: Uint8Array): View {
  return viewOf({ kind: "data", dtype, shape, read: () => bytes });
}

export function data(
  dtype: Dtype,
  values: ArrayLike<Element>,
  shape: Shape = [values.length],
): View {
  return rawData(dtype, shape, encode(dtype, values));
}

export function constant(dtype: ComputeDtype, value: Element, shape: Shape = []): View {
  const node: Node = { kind: "constant", dtype, shape: [], value };
  return { node, shape, strides: shape.map(() => 0), offset: 0 };
}

export function iota(length: number): View {
  return viewOf({ kind: "iota", dtype: "int32", shape: [length] });
}

export function strided({ node }: View, shape: Shape, strides: number[], offset = 0): View {
  return { node, shape, strides, offset };
}

export function reshape({ node }: View, shape: Shape): View {
  return { node, ...denseLayout(shape) };
}

function computeDtypeOf(view: View): ComputeDtype {
  return view.node.dtype as ComputeDtype;
}

const predicates: MapFunction[] = ["isnan", "signbit", "eq", "ne", "lt", "le"];

export function map(fn: MapFunction, ...operands: View[]): View {
  const dtype = predicates.includes(fn) ? "bool" : computeDtypeOf(operands[operands.length - 1]);
  return viewOf({ kind: "map", fn, dtype, shape: operands[0].shape, operands });
}

export function cast(source: View, dtype: Dtype): View {
  return viewOf({ kind: "cast", dtype, shape: source.shape, source });
}

export function fold(kind: "reduce" | "scan", fn: Combiner, source: View): View {
  const shape = kind === "scan" ? source.shape : [source.shape[0], source.shape[2]];
  return viewOf({ kind, fn, dtype: computeDtypeOf(source), shape, source });
}

export function argsort(source: View, descending: boolean): View {
  return viewOf({ kind: "argsort", dtype: "int32", shape: source.shape, source, descending });
}

export function matmul(left: View, right: View): View {
  const shape = [left.shape[0], left.shape[1], right.shape[2]];
  return viewOf({ kind: "matmul", dtype: computeDtypeOf(left), shape, left, right });
}

export function gather(source: View, index: View): View {
  return viewOf({
    kind: "gather",
    dtype: computeDtypeOf(source),
    shape: index.shape,
    source,
    index,
  });
}

export function scatter(fn: Combiner | "assign", base: View, index: View, updates: View): View {
  const dtype = computeDtypeOf(base);
  return viewOf({ kind: "scatter", fn, dtype, shape: base.shape, base, index, updates });
}

export async function evaluate(backend: Backend, { node }: View): Promise<Element[]> {
  const [bytes] = await backend.run([node]);
  return Array.from(decode(node.dtype, bytes));
}

/** Uniform in [0, 1), from a linear congruential generator. */
export function seededRandom(seed: number): () => number {
  let state = BigInt(seed);
  return () => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 11n) / 2 ** 53;
  };
}

/** The values as the dtype holds them. */
export function asStored(dtype: Dtype, values: ArrayLike<Element>): Element[] {
  return Array.from(decode(dtype, encode(dtype, values)));
}

/** Integers of every width up to the dtype's, or floats with magnitudes from 2^-12 to 2^12. */
export function randomValues(dtype: Dtype, count: number, seed: number): Element[] {
  const random = seededRandom(seed);
  const word = () => BigInt(Math.floor(random() * 2 ** 32));
  const draw = (): Element => {
    if (dtype === "bool") return Math.floor(random() * 2);
    if (isFloat(dtype)) return (random() * 2 - 1) * 2 ** Math.floor(random() * 25 - 12);
    return BigInt.asIntN(64, (word() << 32n) | word()) >> BigInt(Math.floor(random() * 64));
  };
  return asStored(dtype, Array.from({ length: count }, draw));
}

/** Values whose sums and products are exact in any order: small for floats, any for integers. */
export function exactValues(dtype: Dtype, count: number, seed: number): Element[] {
  if (!isFloat(dtype)) return randomValues(dtype, count, seed);
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => Math.floor(random() * 17) - 8);
}

export function specialValues(dtype: Dtype): Element[] {
  if (dtype === "bool") return [0, 1];
  if (isFloat(dtype)) {
    const { max, minExponent, mantissaBits } = floatFormats[dtype];
    const [leastNormal, epsilon] = [2 ** minExponent, 2 ** -mantissaBits];
    const tiny = [0, leastNormal * epsilon, leastNormal / 3, leastNormal, 1e-30, 1e-10, 1e-4];
    const plain = [0.1, 0.5, 0.5 - epsilon / 4, 1 - epsilon / 2, 1, 1 + epsilon, 1.5, 2, 2.5, 3];
    const angles = [Math.PI / 2, Math.PI, 1e6, 1e22];
    const large = [7, 9.1, 26, 87, 88.7, 89.2, 127.5, 709.5, 2 ** 23 + 1, 2 ** 24, 3e9, max];
    const magnitudes = [...tiny, ...plain, ...angles, ...large, Infinity];
    return asStored(dtype, [NaN, ...magnitudes, ...magnitudes.map((value) => -value)]);
  }
  const { min, max } = integerRange(dtype);
  const small = [0n, 1n, 2n, 3n, 7n, 31n, 32n, 33n, 63n, 64n, 65n, 255n, 65535n, 65536n];
  const large = [
    2n ** 24n + 1n,
    2n ** 31n,
    2n ** 32n - 1n,
    2n ** 32n,
    2n ** 32n + 1n,
    2n ** 53n + 1n,
  ];
  const magnitudes = [...small, ...large];
  const all = [...magnitudes, ...magnitudes.map((value) => -value), min, min + 1n, max - 1n, max];
  return [...new Set(asStored(dtype, all))];
}

/** One column per operand: every combination of special values, then random ones. */
export function sampleOperands(dtype: Dtype, arity: 1 | 2): Element[][] {
  const special = specialValues(dtype);
  if (arity === 1) return [[...special, ...randomValues(dtype, 2000, 1)]];
  return [
    [...special.flatMap((value) => special.map(() => value)), ...randomValues(dtype, 2000, 2)],
    [...special.flatMap(() => special), ...randomValues(dtype, 2000, 3)],
  ];
}
