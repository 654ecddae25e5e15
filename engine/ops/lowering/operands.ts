/** How elementwise ops take their operands. */
import { type Dtype, dtypes, integerRange, isFloat } from "../../../kernels/dtype";
import { floatFormats } from "../../../kernels/float-format";
import { Misuse } from "../call";
import { type Operand, operand } from "../parameters";
import { type Defaults, floatResultType, requireFloat, resultType } from "../promotion";
import type { Tensor } from "../tensor";
import type { Builder } from "./builder";
import type { Loaded } from "./casts";

export interface Pair {
  self: Operand;
  other: Operand;
}

export const pair = { self: operand, other: operand };

export function promoted({ self, other }: Pair, defaults: Defaults): Dtype {
  return resultType([self, other], defaults);
}

export function promotedToFloat({ self, other }: Pair, defaults: Defaults): Dtype {
  return floatResultType([self, other], defaults);
}

export function promotedPair({ self, other }: Pair, p: Builder): [Loaded, Loaded] {
  return [p.promote(self, p.dtype), p.promote(other, p.dtype)];
}

/** Both sides are rounded to their common dtype first, so float16 0.1 equals the number 0.1. */
export function roundedPair(args: Pair, p: Builder): [Loaded, Loaded] {
  const common = promoted(args, p);
  return [p.convert(args.self, common), p.convert(args.other, common)];
}

export function refuseBool(dtype: Dtype): Dtype {
  if (dtype !== "bool") return dtype;
  throw new Misuse("it is not defined for bool tensors: cast the input to a number dtype first");
}

function fits(value: number | bigint, dtype: Dtype): boolean {
  if (isFloat(dtype)) {
    return !Number.isFinite(Number(value)) || Math.abs(Number(value)) <= floatFormats[dtype].max;
  }
  const { min, max } = integerRange(dtype);
  // PyTorch lets a negative integer wrap around into an unsigned dtype.
  const wraps = !dtypes[dtype].signed && typeof value === "bigint";
  return dtype === "bool" || (value >= (wraps ? -max : min) && value <= max);
}

/** For a number that is stored as it is, where PyTorch refuses one that the dtype cannot hold. */
export function storedOperand(value: Operand, p: Builder): Loaded {
  if (typeof value === "object" || typeof value === "boolean" || fits(value, p.dtype)) {
    return p.convert(value, p.dtype);
  }
  throw new Misuse(
    `${value} cannot be converted to ${p.dtype} without overflow: use a value in that dtype's ` +
      `range, or a wider dtype`,
  );
}

export function floatSelf({ self }: { self: Tensor }): Dtype {
  return requireFloat(self.dtype);
}

export function gradientDtype(
  args: { grad_output: Tensor; self: Tensor },
  defaults: Defaults,
): Dtype {
  return requireFloat(resultType([args.grad_output, args.self], defaults));
}
