/** Arguments that several of these functions share. */
import { handleOf, shown } from "../../../runtime/handles";
import type { Tensor } from "../../tensor";

/** One size for every spatial dimension, or one for each. */
export type Sizes = number | readonly number[];

export function perDimension(name: string, sizes: Sizes, rank: number): number[] {
  const list = typeof sizes === "number" ? [sizes] : sizes;
  if (Array.isArray(list) && (list.length === 1 || list.length === rank)) {
    return Array.from({ length: rank }, (_, dim) => list[dim % list.length]);
  }
  throw new TypeError(`${name} must be a number or an array of ${rank}, not ${shown(sizes)}.`);
}

/** Runs `body` on a batch, where `input` may also be one sample of channels. */
export function batched(
  name: string,
  input: Tensor,
  spatialRank: number,
  body: (batch: Tensor) => Tensor,
): Tensor {
  const { shape } = handleOf(input);
  if (shape.length === spatialRank + 2) return body(input);
  if (shape.length === spatialRank + 1) return body(input.unsqueeze(0)).squeeze(0);
  const sizes = spatialRank === 1 ? "length" : "height, width";
  throw new RangeError(`${name} takes [batch, channels, ${sizes}], not ${shown(shape)}.`);
}

export function oneOf<Name extends string>(
  option: string,
  given: Name,
  names: readonly Name[],
): Name {
  if (names.includes(given)) return given;
  throw new RangeError(`${option} is one of "${names.join('", "')}", not ${shown(given)}.`);
}
