/** Which generator the ops being dispatched draw from. */
import { shown } from "./handles";

/** The engine's id of each `Generator`. */
export const generatorIds = new WeakMap<object, number>();

/** Undefined stands for the default generator of the op's device. */
export const chosenGenerator: { id: number | undefined } = { id: undefined };

export function drawingFrom<T>(generator: object | null | undefined, draw: () => T): T {
  if (generator === undefined || generator === null) return draw();
  const id = generatorIds.get(generator);
  if (id === undefined) {
    throw new TypeError(`generator must be a torch.Generator, not ${shown(generator)}.`);
  }
  const outer = chosenGenerator.id;
  chosenGenerator.id = id;
  try {
    return draw();
  } finally {
    chosenGenerator.id = outer;
  }
}

/** A negative seed counts back from 2^64, as in PyTorch. */
export function checkedSeed(name: string, seed: number | bigint): bigint {
  const isWhole = typeof seed === "bigint" || Number.isInteger(seed);
  if (isWhole && seed >= -(2n ** 63n) && seed < 2n ** 64n) return BigInt.asUintN(64, BigInt(seed));
  throw new RangeError(`${name} takes a whole number of 64 bits, not ${shown(seed)}.`);
}
