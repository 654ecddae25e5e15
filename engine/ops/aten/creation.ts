import { type Dtype, dtypes, integerRange, isFloat } from "../../../kernels/dtype";
import { floatFormats } from "../../../kernels/float-format";
import { elementCount, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse, type Scalar } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { nonzeroCoordinates, triangleMask } from "../lowering/positions";
import { castOf } from "../lowering/stored-cast";
import { expand, formatShape, unsqueeze } from "../lowering/views";
import {
  dtype,
  float,
  ignored,
  int,
  ints,
  type Operand,
  operand,
  optional,
  scalar,
  tensor,
  withDefault,
} from "../parameters";
import { resultType, selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

const options = { dtype: optional(dtype) };

function likeDtype(args: { self: Tensor; dtype: Dtype | null }): Dtype {
  return args.dtype ?? args.self.dtype;
}

/** An unsigned dtype takes a negative integer, and wraps it. */
function fitsInteger(value: number | bigint, target: Dtype): boolean {
  const { min, max } = integerRange(target);
  if (typeof value === "number") return value >= Number(min) && value <= Number(max);
  return value >= (min === 0n ? -max : min) && value <= max;
}

/** Whether PyTorch fills that many elements with the value, rather than refusing it. */
function canFill(value: Scalar, target: Dtype, count: number): boolean {
  if (typeof value === "boolean" || target === "bool" || count === 0) return true;
  if (!isFloat(target)) return fitsInteger(value, target);
  const size = Math.abs(Number(value));
  const isUnchecked = count === 1 && dtypes[target].bytes < 4;
  return isUnchecked || !Number.isFinite(size) || size <= floatFormats[target].max;
}

/** A computed float, cast as the result's dtype demands. */
function stored(value: View, p: Builder): View {
  return castOf({ ...value, dtype: p.float }, p.dtype, p);
}

function filled(shape: Shape, value: Operand, p: Builder): View {
  if (shape.some((size) => size < 0)) {
    throw new Misuse(`the shape ${formatShape(shape)} has a negative size`);
  }
  if (typeof value === "object") return expand(castOf(value, p.dtype, p), shape);
  if (!canFill(value, p.dtype, elementCount(shape))) {
    throw new Misuse(
      `${value} cannot be converted to ${p.dtype} without overflow: use a wider dtype, or a value ` +
        `in this one's range`,
    );
  }
  if (!isFloat(p.dtype)) return expand(p.convert(value, p.dtype), shape);
  return expand(stored(p.toFloat(value), p), shape);
}

/** `zeros`, `zeros_like` and `new_zeros`, and the same three for `ones` and `empty`. */
function constantFamily(name: string, value: number, overload = "default") {
  const returns = name === "empty" ? "uninitialized" : "values";
  return [
    defineOp({
      name: `aten.${name}.${overload}`,
      returns,
      args: { size: ints, ...options },
      dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
      lower: ({ size }, p) => filled(size, value, p),
    }),
    defineOp({
      name: `aten.${name}_like.default`,
      returns,
      args: { self: tensor, ...options },
      dtype: likeDtype,
      lower: ({ self }, p) => filled(self.shape, value, p),
    }),
    defineOp({
      name: `aten.new_${name}.default`,
      returns,
      args: { self: tensor, size: ints, ...options },
      dtype: likeDtype,
      lower: ({ size }, p) => filled(size, value, p),
    }),
  ];
}

export const zeros = constantFamily("zeros", 0);
export const ones = constantFamily("ones", 1);
export const empty = constantFamily("empty", 0, "memory_format");

export const emptyStrided = defineOp({
  name: "aten.empty_strided.default",
  aliases: ["aten.empty_permuted.default"],
  returns: "uninitialized",
  args: { size: ints, stride: ignored, ...options },
  dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
  lower: ({ size }, p) => filled(size, 0, p),
});

export const newEmptyStrided = defineOp({
  name: "aten.new_empty_strided.default",
  returns: "uninitialized",
  args: { self: tensor, size: ints, stride: ignored, ...options },
  dtype: likeDtype,
  lower: ({ size }, p) => filled(size, 0, p),
});

export const full = defineOp({
  name: "aten.full.default",
  args: { size: ints, fill_value: scalar, ...options },
  dtype: (args, defaults) => args.dtype ?? resultType([args.fill_value], defaults),
  lower: ({ size, fill_value }, p) => filled(size, fill_value, p),
});

export const fullLike = defineOp({
  name: "aten.full_like.default",
  args: { self: tensor, fill_value: scalar, ...options },
  dtype: likeDtype,
  lower: ({ self, fill_value }, p) => filled(self.shape, fill_value, p),
});

export const newFull = defineOp({
  name: "aten.new_full.default",
  args: { self: tensor, size: ints, fill_value: scalar, ...options },
  dtype: likeDtype,
  lower: ({ size, fill_value }, p) => filled(size, fill_value, p),
});

export const scalarTensor = defineOp({
  name: "aten.scalar_tensor.default",
  args: { s: scalar, ...options },
  dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
  lower: ({ s }, p) => filled([], s, p),
});

export const fill = defineOp({
  name: "aten.fill.Scalar",
  aliases: ["aten.fill.Tensor"],
  inPlace: true,
  args: { self: tensor, value: operand },
  dtype: selfDtype,
  lower: ({ self, value }, p) => filled(self.shape, value, p),
});

export const zero = defineOp({
  name: "aten.zero.default",
  inPlace: true,
  args: { self: tensor },
  dtype: selfDtype,
  lower: ({ self }, p) => filled(self.shape, 0, p),
});

function rangeLength(start: Scalar, end: Scalar, step: Scalar): number {
  const areWhole = typeof start === "bigint" && typeof end === "bigint";
  const distance = areWhole ? Number(end - start) : Number(end) - Number(start);
  const length = Math.ceil(distance / Number(step));
  if (Number.isFinite(length) && distance * Number(step) >= 0) return Math.abs(length);
  throw new Misuse(`a step of ${step} never gets from ${start} to ${end}`);
}

function range(bounds: readonly Scalar[], p: Builder): View {
  const truncated = bounds.map((bound) =>
    typeof bound === "number" && Number.isFinite(bound) ? BigInt(Math.trunc(bound)) : bound,
  );
  // Every integer dtype steps by the truncated bounds, but only int64 also counts by them.
  const [first, last, stride] = p.dtype === "int64" ? truncated : bounds;
  const [start, , step] = isFloat(p.dtype) ? bounds : truncated;
  const counts = p.cast(p.iota(rangeLength(first, last, stride)), p.dtype);
  return p.add(p.cast(start, p.dtype), p.mul(counts, p.cast(step, p.dtype)));
}

export const arange = defineOp({
  name: "aten.arange.default",
  args: { end: scalar, ...options },
  dtype: (args, defaults) => args.dtype ?? resultType([0n, args.end], defaults),
  lower: ({ end }, p) => range([0n, end, 1n], p),
});

export const arangeFrom = defineOp({
  name: "aten.arange.start_step",
  aliases: ["aten.arange.start"],
  args: { start: scalar, end: scalar, step: withDefault(scalar, 1n), ...options },
  dtype: (args, defaults) => args.dtype ?? resultType([args.start, args.end, args.step], defaults),
  lower: ({ start, end, step }, p) => range([start, end, step], p),
});

export const eye = defineOp({
  name: "aten.eye.m",
  aliases: ["aten.eye.default"],
  args: { n: int, m: optional(int), ...options },
  dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
  lower({ n, m }, p) {
    if (Math.min(n, m ?? n) < 0) throw new Misuse("its sizes must not be negative");
    return p.eq(unsqueeze(p.iota(n), 1), p.iota(m ?? n));
  },
});

/** Each half counts from its own end, so that both ends are exact. */
function spaced(args: { start: Operand; end: Operand; steps: number }, p: Builder): View {
  const { steps } = args;
  if (steps < 0) throw new Misuse(`steps must not be negative, but is ${steps}`);
  const [start, end] = [args.start, args.end].map((bound) => {
    const value = p.reshape(p.promote(bound, p.float), []);
    return isFloat(p.dtype) || steps === 1 ? value : p.trunc(value);
  });
  if (steps <= 1) return expand(start, [steps]);
  const step = p.div(p.sub(end, start), steps - 1);
  const counts = p.iota(steps);
  const fromStart = p.add(start, p.mul(step, counts));
  const fromEnd = p.sub(end, p.mul(step, p.sub(steps - 1, counts)));
  return p.where(p.lt(counts, Math.floor(steps / 2)), fromStart, fromEnd);
}

const spacing = { start: operand, end: operand, steps: int };
const tensorBounds = ["Tensor_Tensor", "Tensor_Scalar", "Scalar_Tensor"];

export const linspace = defineOp({
  name: "aten.linspace.default",
  aliases: tensorBounds.map((overload) => `aten.linspace.${overload}`),
  args: { ...spacing, ...options },
  dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
  lower: (args, p) => stored(spaced(args, p), p),
});

export const logspace = defineOp({
  name: "aten.logspace.default",
  aliases: tensorBounds.map((overload) => `aten.logspace.${overload}`),
  args: { ...spacing, base: withDefault(float, 10), ...options },
  dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
  lower: (args, p) => stored(p.pow(args.base, spaced(args, p)), p),
});

export const triangleIndices = ["tril", "triu"].map((name) =>
  defineOp({
    name: `aten.${name}_indices.default`,
    args: { row: int, col: int, offset: withDefault(int, 0), ...options },
    dtype: (args) => args.dtype ?? "int64",
    lower({ row, col, offset }, p) {
      if (Math.min(row, col) < 0) throw new Misuse("its sizes must not be negative");
      return nonzeroCoordinates(triangleMask(name === "tril", row, col, offset, p), p);
    },
  }),
);
