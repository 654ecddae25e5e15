import { aten } from "../../runtime/dispatch";
import type { Tensor } from "../tensor";

/** e to the power of each element. */
export const exp = (input: Tensor): Tensor => aten("exp.default", [input]);

/** `exp` in place. */
export const exp_ = (input: Tensor): Tensor => aten("exp_.default", [input]);
