import { ask } from "../runtime/engine";
import { like, ofShape } from "../runtime/factories";
import { shown } from "../runtime/handles";
import type { Tensor } from "./tensor";
import type { Shape, TensorOptions } from "./types";

/** Seeds the generators of both devices: MT19937 on the CPU, and Philox on the GPU. */
export function manualSeed(seed: number | bigint): void {
  const isWhole = typeof seed === "bigint" || Number.isInteger(seed);
  if (!isWhole || seed < -(2n ** 63n) || seed >= 2n ** 64n) {
    throw new RangeError(`manualSeed takes a whole number of 64 bits, not ${shown(seed)}.`);
  }
  ask("manualSeed", { seed: BigInt.asUintN(64, BigInt(seed)).toString() });
}

/** Random numbers, uniform on [0, 1). */
export const rand = (shape: Shape, options?: TensorOptions): Tensor =>
  ofShape("rand.default", shape, options);

/** Random numbers from the standard normal distribution. */
export const randn = (shape: Shape, options?: TensorOptions): Tensor =>
  ofShape("randn.default", shape, options);

/** `rand` with the shape, dtype and device of `input`. */
export const randLike = (input: Tensor, options?: TensorOptions): Tensor =>
  like("rand", input, options);

/** `randn` with the shape, dtype and device of `input`. */
export const randnLike = (input: Tensor, options?: TensorOptions): Tensor =>
  like("randn", input, options);
