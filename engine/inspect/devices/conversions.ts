/** Where an op changes a tensor's dtype or device, be it as its purpose or on the way. */
import { isDtype, isFloat } from "../../../kernels/dtype";
import { resultType } from "../../ops/promotion";
import type { ConversionReason } from "../../protocol";
import type { Op, Value } from "../../trace/trace";

export interface Conversion {
  op: Op;
  /** Among the op's conversions. */
  position: number;
  from: Value;
  to: { dtype: string; device: string };
  /** Null where the converted elements exist only inside the op's kernel. */
  result: Value | null;
  reason: ConversionReason;
}

const names = (list: string) => new Set(list.trim().split(/\s+/));

const CONVERTING = names("_to_copy to type_as");
const COPYING = names("copy _foreach_copy");
const COMPARING = names("eq ne lt le gt ge isin");
/** Ops that compute in their result's dtype. Others take tensors as indices, masks or templates. */
const PROMOTING = names(`
  add sub rsub mul div true_divide floor_divide remainder fmod pow float_power atan2 hypot xlogy
  logaddexp copysign maximum minimum fmax fmin clamp clamp_min clamp_max addcmul addcdiv where cat
  stack bitwise_and bitwise_or bitwise_xor mse_loss smooth_l1_loss huber_loss
  exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid erf erfc erfinv lgamma
  sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
  sum nansum prod cumsum cumprod mean linalg_vector_norm _softmax _log_softmax
`);

const baseNames = new Map<string, string>();

/** "aten.add_.Tensor" is "add". */
function baseName({ name }: Op): string {
  const base = baseNames.get(name) ?? /^aten\.(\w+?)_?\./.exec(name)?.[1] ?? "";
  baseNames.set(name, base);
  return base;
}

function reasonFor(op: Op): ConversionReason {
  if (op.autocast) return "autocast";
  return op.backward ? "backward" : "asked for";
}

/** What a comparison, or an op that stores into an argument, computes in. */
function commonDtype(op: Op, operands: readonly Value[]): string | null {
  const known = operands.flatMap(({ dtype, shape }) => (isDtype(dtype) ? [{ dtype, shape }] : []));
  if (known.length === 0 || known.length < operands.length) return null;
  const hasFloatScalar = op.args.some((one) => one && typeof one === "object" && "float" in one);
  try {
    const common = resultType([...known, hasFloatScalar ? 0.5 : null], { defaultFloat: "float32" });
    const stored = op.results[0].dtype;
    return isFloat(stored) && !isFloat(common) ? stored : common;
  } catch {
    // PyTorch compares some pairs of dtypes that it refuses to promote.
    return null;
  }
}

type Found = Omit<Conversion, "op" | "position">;

function promotionsOf(op: Op, base: string): Found[] {
  const withoutOut = op.kwargs.out ? op.inputs.slice(0, -1) : op.inputs;
  const operands = base === "where" ? withoutOut.slice(1) : withoutOut;
  const isHidden = COMPARING.has(base) || (op.writes.length > 0 && !op.kwargs.dtype);
  const dtype = isHidden ? commonDtype(op, operands) : op.results[0].dtype;
  if (dtype === null) return [];
  const reason = op.kwargs.dtype ? reasonFor(op) : "promoted";
  const changing = operands.filter((from) => from.dtype !== dtype);
  return changing.map((from) => ({
    from,
    to: { dtype, device: from.device },
    result: null,
    reason,
  }));
}

function foundIn(op: Op): Found[] {
  const base = baseName(op);
  const { inputs, results } = op;
  const copied = (from: Value, result: Value): Found => ({
    from,
    to: { dtype: result.dtype, device: result.device },
    result,
    reason: reasonFor(op),
  });
  if (inputs.length === 0 || results.length === 0) return [];
  if (CONVERTING.has(base)) return [copied(inputs[0], results[0])];
  if (COPYING.has(base) && inputs.length === 2 * results.length) {
    return results.map((result, i) => copied(inputs[results.length + i], result));
  }
  return PROMOTING.has(base) || COMPARING.has(base) ? promotionsOf(op, base) : [];
}

export function conversionsOf(op: Op): Conversion[] {
  return foundIn(op)
    .filter(({ from, to }) => from.dtype !== to.dtype || from.device !== to.device)
    .map((found, position) => ({ ...found, op, position }));
}
