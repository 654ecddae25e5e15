/** The comparison behind `testing.assertClose`. */
import type { Dtype } from "../../../kernels/dtype";
import type { Element } from "../../../kernels/elements";
import { coordinatesOf, type Shape, sameShape } from "../../../kernels/layout";
import type { Tensor } from "../api/tensor";
import type { AssertCloseOptions } from "../api/types";
import type { Handle } from "../messages";
import { readElements } from "./elements";
import { ask } from "./engine";
import { userFrames } from "./frames";
import { handleOf, isTensor, shown } from "./handles";

interface Tolerances {
  rtol: number;
  atol: number;
}

/** PyTorch's. Every other dtype must match exactly. */
const DEFAULT_TOLERANCES: Partial<Record<Dtype, Tolerances>> = {
  float16: { rtol: 1e-3, atol: 1e-5 },
  bfloat16: { rtol: 1.6e-2, atol: 1e-5 },
  float32: { rtol: 1.3e-6, atol: 1e-5 },
  float64: { rtol: 1e-7, atol: 1e-7 },
};

interface Side extends Pick<Handle, "dtype" | "shape"> {
  elements: ArrayLike<Element>;
}

function tolerancesFor(sides: Side[], options: AssertCloseOptions): Tolerances {
  const loosest = (name: keyof Tolerances) =>
    options[name] ?? Math.max(...sides.map(({ dtype }) => DEFAULT_TOLERANCES[dtype]?.[name] ?? 0));
  return { rtol: loosest("rtol"), atol: loosest("atol") };
}

function distance(a: Element, b: Element): number {
  const areBigInts = typeof a === "bigint" && typeof b === "bigint";
  return Math.abs(areBigInts ? Number(a - b) : Number(a) - Number(b));
}

function tuple(numbers: Shape): string {
  return `(${numbers.join(", ")}${numbers.length === 1 ? "," : ""})`;
}

function valueMismatch(actual: Side, expected: Side, options: AssertCloseOptions): string | null {
  const { rtol, atol } = tolerancesFor([actual, expected], options);
  const greatest = { absolute: { size: -1, at: 0 }, relative: { size: -1, at: 0 } };
  const total = actual.elements.length;
  let count = 0;
  for (let at = 0; at < total; at++) {
    const [got, wanted] = [actual.elements[at], expected.elements[at]];
    if (got === wanted || (options.equalNan && Number.isNaN(got) && Number.isNaN(wanted))) continue;
    const absolute = distance(got, wanted);
    const scale = Math.abs(Number(wanted));
    if (Number.isFinite(absolute) && absolute <= atol + rtol * scale) continue;
    count++;
    const sizes = { absolute, relative: absolute / scale };
    for (const kind of ["absolute", "relative"] as const) {
      // The first NaN counts as the greatest.
      const { size } = greatest[kind];
      if (!Number.isNaN(size) && !(sizes[kind] <= size)) greatest[kind] = { size: sizes[kind], at };
    }
  }
  if (count === 0) return null;

  const isExact = rtol === 0 && atol === 0;
  const verdict = `are not ${isExact ? "equal" : "close"}!\n`;
  const allowed = (tolerance: number) => (isExact ? "" : ` (up to ${tolerance} allowed)`);
  const { absolute, relative } = greatest;
  if (actual.shape.length === 0) {
    return [
      `Scalars ${verdict}`,
      `Expected ${expected.elements[0]} but got ${actual.elements[0]}.`,
      `Absolute difference: ${absolute.size}${allowed(atol)}`,
      `Relative difference: ${relative.size}${allowed(rtol)}`,
    ].join("\n");
  }
  const located = ({ size, at }: typeof absolute) =>
    `${size} at index ${tuple(coordinatesOf(actual.shape, at))}`;
  return [
    `Tensor-likes ${verdict}`,
    `Mismatched elements: ${count} / ${total} (${((100 * count) / total).toFixed(1)}%)`,
    `Greatest absolute difference: ${located(absolute)}${allowed(atol)}`,
    `Greatest relative difference: ${located(relative)}${allowed(rtol)}`,
  ].join("\n");
}

function attributeMismatch(a: Handle, b: Handle, options: AssertCloseOptions): string | null {
  const { checkDevice = true, checkDtype = true, checkStride = false } = options;
  const differ = (attribute: string, got: string, wanted: string) =>
    `The values for attribute '${attribute}' do not match: ${got} != ${wanted}.`;
  if (!sameShape(a.shape, b.shape)) return differ("shape", tuple(a.shape), tuple(b.shape));
  if (checkStride && !sameShape(a.strides, b.strides)) {
    return differ("stride()", tuple(a.strides), tuple(b.strides));
  }
  if (checkDevice && a.device !== b.device) return differ("device", a.device, b.device);
  return checkDtype && a.dtype !== b.dtype ? differ("dtype", a.dtype, b.dtype) : null;
}

function tensorMismatch(
  actual: Tensor,
  expected: Tensor,
  options: AssertCloseOptions,
): string | null {
  const [got, wanted] = [actual, expected].map(handleOf);
  const sideOf = (tensor: Tensor) => ({ ...handleOf(tensor), elements: readElements(tensor) });
  const mismatch =
    attributeMismatch(got, wanted, options) ??
    valueMismatch(sideOf(actual), sideOf(expected), options);
  const passed = mismatch === null;
  ask("comparison", { actual: got.id, expected: wanted.id, passed, frames: userFrames() });
  return mismatch;
}

function scalarSide(value: unknown): Side | null {
  if (typeof value === "number") return { dtype: "float64", shape: [], elements: [value] };
  if (typeof value !== "bigint" && typeof value !== "boolean") return null;
  return { dtype: "int64", shape: [], elements: [BigInt(value)] };
}

/** Why two tensors, numbers or arrays of them are not close, or null if they are. */
export function mismatchOf(
  actual: unknown,
  expected: unknown,
  options: AssertCloseOptions,
  path = "",
): string | null {
  const here = (mismatch: string | null) =>
    mismatch && path ? `${mismatch}\n\nThe failure occurred for item ${path}` : mismatch;
  if (Array.isArray(actual) && Array.isArray(expected)) {
    if (actual.length !== expected.length) {
      return here(`The arrays' lengths do not match: ${actual.length} != ${expected.length}.`);
    }
    for (const [i, item] of actual.entries()) {
      const mismatch = mismatchOf(item, expected[i], options, `${path}[${i}]`);
      if (mismatch) return mismatch;
    }
    return null;
  }
  if (isTensor(actual) && isTensor(expected)) {
    return here(tensorMismatch(actual, expected, options));
  }
  const [got, wanted] = [actual, expected].map(scalarSide);
  if (got && wanted) return here(valueMismatch(got, wanted, options));
  throw new TypeError(
    "assertClose compares two tensors, two numbers or two arrays, " +
      `not ${shown(actual)} and ${shown(expected)}.`,
  );
}
