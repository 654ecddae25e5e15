import { setImmediate } from "node:timers/promises";
import { isFloat } from "../../../kernels/dtype";
import { coordinatesOf, denseLayout, positionOf } from "../../../kernels/layout";
import { nonFiniteCount } from "../../../kernels/statistics";
import type { TensorSource } from "../tensor-source";
import { Chunks, numbersOf } from "./chunks";
import { checkCoordinates, countsOf } from "./ranges";

function search(numbers: Float32Array | Float64Array, from: number, step: number): number | null {
  for (let i = from; i >= 0 && i < numbers.length; i += step) {
    if (!Number.isFinite(numbers[i])) return i;
  }
  return null;
}

export async function nextNonFinite(
  source: TensorSource,
  after: readonly number[] | null,
  backwards: boolean,
): Promise<number[] | null> {
  const { dtype, shape, statistics } = source;
  if (after) checkCoordinates(shape, after);
  if (!isFloat(dtype) || (statistics && nonFiniteCount(statistics) === 0)) return null;
  const chunks = new Chunks(shape);
  const step = backwards ? -1 : 1;
  const first = after ? chunks.indexOf(after) : backwards ? chunks.count - 1 : 0;
  // The chunk that holds `after` is visited twice: for what follows it, and last for the rest.
  for (let turn = 0; turn < chunks.count + (after ? 1 : 0); turn++) {
    const ranges = chunks.at((first + turn * step + chunks.count) % chunks.count);
    const box = denseLayout(countsOf(ranges));
    const numbers = numbersOf(source.read(ranges));
    let from = backwards ? numbers.length - 1 : 0;
    if (after && turn === 0) {
      const inBox = after.map((index, dim) => index - ranges[dim].start);
      from = positionOf(box, inBox) + step;
    }
    const found = search(numbers, from, step);
    if (found !== null) {
      return coordinatesOf(box.shape, found).map((index, dim) => ranges[dim].start + index);
    }
    await setImmediate();
  }
  return null;
}
