import { setImmediate } from "node:timers/promises";
import { decode, denseBytes, holdsBigInts, type HostTensor } from "../../../kernels/elements";
import {
  coordinatesOf,
  denseLayout,
  elementCount,
  positionOf,
  type Shape,
} from "../../../kernels/layout";
import type { Range } from "../../protocol";

/** A few milliseconds of work, which is the longest that another request has to wait. */
export const CHUNK_ELEMENTS = 2 ** 19;

/** Beyond this, reading everything takes too long to do unasked. */
export const SAMPLING_THRESHOLD = 2 ** 26;

/** A shape cut into boxes of bounded size, which follow one another in row-major order. */
export class Chunks {
  readonly count: number;
  private readonly box: number[];
  private readonly grid: Shape;

  constructor(
    private readonly shape: Shape,
    limit = CHUNK_ELEMENTS,
  ) {
    this.box = shape.map(() => 1);
    let room = limit;
    for (let dim = shape.length - 1; dim >= 0; dim--) {
      this.box[dim] = Math.max(1, Math.min(shape[dim], room));
      room = Math.floor(room / this.box[dim]);
    }
    this.grid = shape.map((size, dim) => Math.ceil(size / this.box[dim]));
    this.count = elementCount(this.grid);
  }

  at(index: number): Range[] {
    return coordinatesOf(this.grid, index).map((cell, dim) => {
      const start = cell * this.box[dim];
      return { start, step: 1, count: Math.min(this.box[dim], this.shape[dim] - start) };
    });
  }

  /** The chunk that holds an element. */
  indexOf(coordinates: readonly number[]): number {
    const cell = coordinates.map((index, dim) => Math.floor(index / this.box[dim]));
    return positionOf(denseLayout(this.grid), cell);
  }

  /** Lets the engine answer other requests between chunks. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Range[]> {
    for (let index = 0; index < this.count; index++) {
      if (index > 0) await setImmediate();
      yield this.at(index);
    }
  }
}

/** In row-major order. Only two types of array come out, which keeps the loops over them fast. */
export function numbersOf(tensor: HostTensor): Float32Array | Float64Array {
  const values = decode(tensor.dtype, denseBytes(tensor));
  if (values instanceof Float32Array || values instanceof Float64Array) return values;
  if (!holdsBigInts(tensor.dtype)) return new Float64Array(values as ArrayLike<number>);
  const numbers = new Float64Array(values.length);
  for (let i = 0; i < numbers.length; i++) numbers[i] = Number(values[i]);
  return numbers;
}
