import { resultType } from "../../../ops/promotion";
import { defaultDtypes } from "../../runtime/default-dtypes";
import { aten } from "../../runtime/dispatch";
import { handleOf, isTensor } from "../../runtime/handles";
import { withOut } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { Operand, OutOptions } from "../types";
import { nonzero } from "./gathering";

function promotable(operand: Operand) {
  if (isTensor(operand)) return handleOf(operand);
  if (typeof operand === "object") return operand.value;
  if (typeof operand !== "number") return operand;
  return Number.isInteger(operand) && !Object.is(operand, -0) ? BigInt(operand) : operand;
}

/** The positions where `condition` holds, as one tensor for each dimension. */
export function where(condition: Tensor): Tensor[];
/** `input` where the bool `condition` is true, and `other` elsewhere, with broadcasting. */
export function where(
  condition: Tensor,
  input: Operand,
  other: Operand,
  options?: OutOptions,
): Tensor;
export function where(
  condition: Tensor,
  input?: Operand,
  other?: Operand,
  options?: OutOptions,
): Tensor | Tensor[] {
  if (input === undefined && other === undefined) return nonzero(condition, { asTuple: true });
  if (input === undefined || other === undefined) {
    throw new TypeError("where takes a condition alone, or with both input and other.");
  }
  const dtype = resultType([input, other].map(promotable), { defaultFloat: defaultDtypes.float });
  const { device } = handleOf(condition);
  const choices = [input, other].map((choice) =>
    isTensor(choice) ? choice : aten("scalar_tensor.default", [choice], { dtype, device }),
  );
  const promoted = [input, other].every(isTensor)
    ? choices
    : choices.map((choice) => choice.to(dtype));
  return withOut("where.self", [condition, ...promoted], options);
}
