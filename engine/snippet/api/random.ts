import { defaultDtypes } from "../runtime/default-dtypes";
import { drawingFrom } from "../runtime/drawing";
import { created, TENSOR_OPTIONS } from "../runtime/factories";
import { bind, checkedShape } from "../runtime/options";
import { apiName } from "../runtime/signatures";
import type { Tensor } from "./tensor";
import type { Dtype, RandomOptions, Shape } from "./types";

type Whole = number | bigint;

function drawn(
  overload: string,
  args: readonly (Tensor | Whole | Shape)[],
  options: unknown,
  defaultDtype?: Dtype,
): Tensor {
  const known = [...TENSOR_OPTIONS, "generator"] as const;
  const given = bind<RandomOptions>(apiName(overload), [options], [], known);
  const { generator, dtype = defaultDtype, ...rest } = given;
  return drawingFrom(generator, () => created(overload, args, { dtype, ...rest }));
}

const isWhole = (value: unknown) => typeof value === "number" || typeof value === "bigint";

/** Random numbers, uniform on [0, 1). */
export const rand = (shape: Shape, options?: RandomOptions): Tensor =>
  drawn("rand.default", [checkedShape("rand", shape)], options);

/** Random numbers from the standard normal distribution. */
export const randn = (shape: Shape, options?: RandomOptions): Tensor =>
  drawn("randn.default", [checkedShape("randn", shape)], options);

/** `rand` with the shape, dtype and device of `input`. */
export const randLike = (input: Tensor, options?: RandomOptions): Tensor =>
  drawn("rand_like.default", [input], options);

/** `randn` with the shape, dtype and device of `input`. */
export const randnLike = (input: Tensor, options?: RandomOptions): Tensor =>
  drawn("randn_like.default", [input], options);

/** Random whole numbers from 0 up to, but not including, `high`. */
export function randint(high: number | bigint, shape: Shape, options?: RandomOptions): Tensor;
/** Random whole numbers from `low` up to, but not including, `high`. */
export function randint(
  low: number | bigint,
  high: number | bigint,
  shape: Shape,
  options?: RandomOptions,
): Tensor;
export function randint(...given: unknown[]): Tensor {
  const [low, high, shape, options] = isWhole(given[1]) ? given : [0, ...given];
  const args = [low as Whole, high as Whole, checkedShape("randint", shape as Shape)];
  return drawn("randint.low", args, options, defaultDtypes.int);
}

/** `randint` from 0, with the shape, dtype and device of `input`. */
export function randintLike(input: Tensor, high: number | bigint, options?: RandomOptions): Tensor;
/** `randint` with the shape, dtype and device of `input`. */
export function randintLike(
  input: Tensor,
  low: number | bigint,
  high: number | bigint,
  options?: RandomOptions,
): Tensor;
export function randintLike(input: Tensor, ...given: unknown[]): Tensor {
  const [low, high, options] = isWhole(given[1]) ? given : [0, ...given];
  return drawn("randint_like.low_dtype", [input, low as Whole, high as Whole], options);
}

/** The whole numbers from 0 up to `n`, in a random order. */
export const randperm = (n: number, options?: RandomOptions): Tensor =>
  drawn("randperm.default", [n], options, defaultDtypes.int);
