/** These take an array of tensors, so they are functions only. */
import { isTensor, shown } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { atenOut } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { OutOptions } from "../types";

type JoinOptions = { dim?: number } & OutOptions;
type JoinArguments = [dim?: number | JoinOptions, options?: JoinOptions];

function join(op: string, tensors: readonly Tensor[], rest: JoinArguments): Tensor {
  if (!Array.isArray(tensors) || !tensors.every(isTensor)) {
    throw new TypeError(`${op} takes an array of tensors, not ${shown(tensors)}.`);
  }
  const { dim = 0, out } = bind<JoinOptions>(op, rest, ["dim"], ["out"]);
  return atenOut(`${op}.default`, [tensors, dim], { out });
}

/** The tensors end to end along `dim`, which is 0 by default. */
export const cat = (tensors: readonly Tensor[], ...rest: JoinArguments): Tensor =>
  join("cat", tensors, rest);

/** Tensors of one shape, side by side along a new dimension `dim`, which is 0 by default. */
export const stack = (tensors: readonly Tensor[], ...rest: JoinArguments): Tensor =>
  join("stack", tensors, rest);
