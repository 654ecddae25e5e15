import { denseBytes, decode, type Element } from "../../../kernels/elements";
import type { Tolerance } from "../../protocol";
import { subtract } from "../diff/measures";
import type { TensorSource } from "../tensor-source";
import { Chunks } from "../tensor/chunks";

export const EXACT: Tolerance = { rtol: 0, atol: 0 };

/** As NumPy's `isclose` with `equal_nan`. An infinity is close only to itself. */
function isClose(a: Element, b: Element, { rtol, atol }: Tolerance): boolean {
  if (a === b) return true;
  const [x, y] = [Number(a), Number(b)];
  if (!Number.isFinite(x) || !Number.isFinite(y)) return Object.is(x, y);
  return Math.abs(subtract(a, b)) <= atol + rtol * Math.abs(y);
}

/** For each chunk of two same-shaped tensors, how many of its elements are not close. */
export async function* countsBeyond(
  a: TensorSource,
  b: TensorSource,
  tolerance: Tolerance,
): AsyncGenerator<number> {
  for await (const ranges of new Chunks(a.shape)) {
    const [bytesA, bytesB] = [denseBytes(a.read(ranges)), denseBytes(b.read(ranges))];
    let count = 0;
    if (a.dtype !== b.dtype || Buffer.compare(bytesA, bytesB) !== 0) {
      const [valuesA, valuesB] = [decode(a.dtype, bytesA), decode(b.dtype, bytesB)];
      for (let i = 0; i < valuesA.length; i++) {
        if (!isClose(valuesA[i], valuesB[i], tolerance)) count++;
      }
    }
    yield count;
  }
}
