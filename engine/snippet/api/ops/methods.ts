/** Methods with no function of the same name and order of arguments. */
import { aten, type OpArgument } from "../../runtime/dispatch";
import { drawingFrom } from "../../runtime/drawing";
import { created, tensorOptions } from "../../runtime/factories";
import { isTensor } from "../../runtime/handles";
import { bind, checkedShape } from "../../runtime/options";
import { apiName } from "../../runtime/signatures";
import { to } from "../conversions";
import { tensor } from "../creation";
import type { Tensor } from "../tensor";
import type { GeneratorOptions, Operand, Scalar, Shape, TensorData, TensorOptions } from "../types";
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

type Range = GeneratorOptions & { from?: number; to?: number };
type Moments = GeneratorOptions & { mean?: number; std?: number };
type Chance = GeneratorOptions & { p?: number | Tensor };
type WholeRange = GeneratorOptions & { from?: number | bigint; to?: number | bigint };

/** Fills the tensor with random numbers, uniform from `from` (0) up to `to` (1). */
export function uniform_(
  input: Tensor,
  ...rest: [from?: number | Range, to?: number | Range, options?: GeneratorOptions]
): Tensor {
  const given = bind<Range>("uniform_", rest, ["from", "to"], ["generator"]);
  const args = [input, given.from ?? 0, given.to ?? 1];
  return drawingFrom(given.generator, () => aten("uniform_.default", args));
}

/** Fills the tensor with random numbers from a normal distribution, the standard one by default. */
export function normal_(
  input: Tensor,
  ...rest: [mean?: number | Moments, std?: number | Moments, options?: GeneratorOptions]
): Tensor {
  const given = bind<Moments>("normal_", rest, ["mean", "std"], ["generator"]);
  const args = [input, given.mean ?? 0, given.std ?? 1];
  return drawingFrom(given.generator, () => aten("normal_.default", args));
}

/** Fills the tensor with ones and zeros. `p` (0.5) is the probability of a one. */
export function bernoulli_(
  input: Tensor,
  ...rest: [p?: number | Tensor | Chance, options?: GeneratorOptions]
): Tensor {
  const { p = 0.5, generator } = bind<Chance>("bernoulli_", rest, ["p"], ["generator"]);
  const overload = isTensor(p) ? "bernoulli_.Tensor" : "bernoulli_.float";
  return drawingFrom(generator, () => aten(overload, [input, p]));
}

/** Fills the tensor with whole numbers from `from` (0) up to `to`. A lone number is `to`. */
export function random_(
  input: Tensor,
  ...rest: [
    from?: number | bigint | WholeRange,
    to?: number | bigint | WholeRange,
    options?: GeneratorOptions,
  ]
): Tensor {
  const given = bind<WholeRange>("random_", rest, ["from", "to"], ["generator"]);
  const isLone = given.to === undefined && typeof rest[0] !== "object";
  const [from, to] = isLone ? [undefined, given.from] : [given.from, given.to];
  return drawingFrom(given.generator, () => {
    if (from !== undefined) return aten("random_.from", [input, from, to]);
    return to === undefined ? aten("random_.default", [input]) : aten("random_.to", [input, to]);
  });
}
