/** Methods with no function of the same name and order of arguments. */
import { aten, type OpArgument } from "../../runtime/dispatch";
import { created, tensorOptions } from "../../runtime/factories";
import { bind, checkedShape } from "../../runtime/options";
import { apiName } from "../../runtime/signatures";
import { to } from "../conversions";
import { tensor } from "../creation";
import type { Tensor } from "../tensor";
import type { Operand, Scalar, Shape, TensorData, TensorOptions } from "../types";
import { where as choose } from "./where";

/** The tensor where the bool `condition` is true, and `other` elsewhere. */
export const where = (input: Tensor, condition: Tensor, other: Operand): Tensor =>
  choose(condition, input, other);

/** The tensor in the dtype and on the device of `other`. */
export const typeAs = (input: Tensor, other: Tensor): Tensor => to(input, other);

function fresh(
  op: string,
  input: Tensor,
  shape: Shape,
  options?: TensorOptions,
  ...more: OpArgument[]
): Tensor {
  const name = apiName(op);
  return created(
    `${op}.default`,
    [input, checkedShape(name, shape), ...more],
    tensorOptions(name, options),
  );
}

/** Zeros, by default in this tensor's dtype and on its device. */
export const newZeros = (input: Tensor, shape: Shape, options?: TensorOptions): Tensor =>
  fresh("new_zeros", input, shape, options);

/** Ones, by default in this tensor's dtype and on its device. */
export const newOnes = (input: Tensor, shape: Shape, options?: TensorOptions): Tensor =>
  fresh("new_ones", input, shape, options);

/** An unwritten tensor, by default in this tensor's dtype and on its device. */
export const newEmpty = (input: Tensor, shape: Shape, options?: TensorOptions): Tensor =>
  fresh("new_empty", input, shape, options);

/** One value everywhere, by default in this tensor's dtype and on its device. */
export const newFull = (
  input: Tensor,
  shape: Shape,
  fillValue: Scalar,
  options?: TensorOptions,
): Tensor => fresh("new_full", input, shape, options, fillValue);

/** A tensor of this data, by default in this tensor's dtype and on its device. */
export const newTensor = (input: Tensor, data: TensorData, options?: TensorOptions): Tensor =>
  tensor(data, {
    ...options,
    dtype: options?.dtype ?? input.dtype,
    device: options?.device ?? input.device,
  });

type Range = { from?: number; to?: number };
type Moments = { mean?: number; std?: number };

/** Fills the tensor with random numbers, uniform from `from` (0) up to `to` (1). */
export function uniform_(
  input: Tensor,
  ...rest: [from?: number | Range, to?: number | Range]
): Tensor {
  const range = bind<Range>("uniform_", rest, ["from", "to"]);
  return aten("uniform_.default", [input, range.from ?? 0, range.to ?? 1]);
}

/** Fills the tensor with random numbers from a normal distribution, the standard one by default. */
export function normal_(
  input: Tensor,
  ...rest: [mean?: number | Moments, std?: number | Moments]
): Tensor {
  const { mean = 0, std = 1 } = bind<Moments>("normal_", rest, ["mean", "std"]);
  return aten("normal_.default", [input, mean, std]);
}
