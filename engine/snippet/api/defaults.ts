import { defaultDtypes } from "../runtime/default-dtypes";
import { ask } from "../runtime/engine";
import { shown } from "../runtime/handles";
import type { DefaultFloatDtype, DefaultIntDtype } from "./types";

function checkChoice(name: string, dtype: string, choices: readonly string[]): void {
  if (choices.includes(dtype)) return;
  throw new TypeError(`${name} takes one of ${choices.join(", ")}, not ${shown(dtype)}.`);
}

/** Sets the dtype of new float tensors, and of float results from integers. It starts as float32. */
export function setDefaultDtype(dtype: DefaultFloatDtype): void {
  checkChoice("setDefaultDtype", dtype, ["float16", "bfloat16", "float32", "float64"]);
  ask("setDefaultDtype", { dtype });
  defaultDtypes.float = dtype;
}

/** The dtype of new float tensors. */
export const getDefaultDtype = (): DefaultFloatDtype => defaultDtypes.float;

/**
 * Sets the dtype of new integer tensors, such as `tensor([1n])` and `arange(3)`. It starts as
 * int64. Sums, counts and the indices that ops return stay int64.
 */
export function setDefaultIntDtype(dtype: DefaultIntDtype): void {
  checkChoice("setDefaultIntDtype", dtype, ["int32", "int64"]);
  defaultDtypes.int = dtype;
}

/** The dtype of new integer tensors. */
export const getDefaultIntDtype = (): DefaultIntDtype => defaultDtypes.int;
