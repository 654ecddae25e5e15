/** PyTorch's type promotion, and the dtype rules that many ops share. */
import { type Dtype, dtypes, type FloatDtype, isFloat } from "../../kernels/dtype";
import { Misuse, type Scalar } from "./call";
import type { Tensor } from "./tensor";

/** What a dtype rule may depend on besides the arguments. */
export interface Defaults {
  readonly defaultFloat: FloatDtype;
}

export type Promotable = Pick<Tensor, "dtype" | "shape"> | Scalar | null;

const kindRank = { bool: 0, int: 1, float: 2 };

function rankOf(dtype: Dtype): number {
  return kindRank[dtypes[dtype].kind];
}

function refusesPromotion(dtype: Dtype, other: Dtype): boolean {
  if (dtype.startsWith("float8")) return true;
  return ["uint16", "uint32", "uint64"].includes(dtype) && !isFloat(other);
}

export function promoteTypes(a: Dtype, b: Dtype): Dtype {
  if (a === b) return a;
  if (refusesPromotion(a, b) || refusesPromotion(b, a)) {
    throw new Misuse(`${a} and ${b} do not promote to a common dtype: cast one of them first`);
  }
  if (rankOf(a) !== rankOf(b)) return rankOf(a) > rankOf(b) ? a : b;
  if (dtypes[a].bytes !== dtypes[b].bytes) return dtypes[a].bytes > dtypes[b].bytes ? a : b;
  // Of one size, neither holds the other: float16 with bfloat16, or int8 with uint8.
  return isFloat(a) ? "float32" : "int16";
}

function scalarDtype(scalar: Scalar, { defaultFloat }: Defaults): Dtype {
  if (typeof scalar === "boolean") return "bool";
  return typeof scalar === "bigint" ? "int64" : defaultFloat;
}

/** `torch.result_type`: 0-d tensors, and then numbers, count only if they are of a higher kind. */
export function resultType(operands: readonly Promotable[], defaults: Defaults): Dtype {
  const tiers: Dtype[][] = [[], [], []];
  for (const operand of operands) {
    if (operand === null) continue;
    if (typeof operand !== "object") tiers[2].push(scalarDtype(operand, defaults));
    else tiers[operand.shape.length > 0 ? 0 : 1].push(operand.dtype);
  }
  return tiers
    .filter((tier) => tier.length > 0)
    .map((tier) => tier.reduce(promoteTypes))
    .reduce((stronger, weaker) =>
      rankOf(weaker) > rankOf(stronger) ? promoteTypes(stronger, weaker) : stronger,
    );
}

/** For ops such as `div` and `exp`, whose integer inputs give floats. */
export function floatResultType(operands: readonly Promotable[], defaults: Defaults): Dtype {
  const common = resultType(operands, defaults);
  return isFloat(common) ? common : defaults.defaultFloat;
}

/** Whether an in-place or `out=` form may store a result of one dtype in another. */
export function canCast(from: Dtype, to: Dtype): boolean {
  return rankOf(from) <= rankOf(to);
}

export function selfDtype({ self }: { self: Tensor }): Dtype {
  return self.dtype;
}

/** For ops that do not promote. Takes the tensors by their parameters' names. */
export function sharedDtype(named: Record<string, Tensor | null>): Dtype {
  const given = Object.entries(named).flatMap(([name, tensor]) =>
    tensor ? [{ name, dtype: tensor.dtype }] : [],
  );
  const [first] = given;
  const odd = given.find(({ dtype }) => dtype !== first.dtype);
  if (!odd) return first.dtype;
  throw new Misuse(
    `${first.name} and ${odd.name} must have the same dtype, but got ${first.dtype} and ` +
      `${odd.dtype}: cast one of them`,
  );
}

/** For ops that are defined on floats alone. */
export function requireFloat(dtype: Dtype): Dtype {
  if (isFloat(dtype)) return dtype;
  throw new Misuse(`it needs a floating-point dtype, but got ${dtype}: cast the input first`);
}
