import type { Mt19937 } from "../../kernels/random/mt19937";

/** PyTorch's CPU generator. */
export interface Mt19937Stream {
  readonly algorithm: "mt19937";
  readonly seed: bigint;
  readonly twister: Mt19937;
  /** Box-Muller makes two normals at a time, and the second waits here for the next draw. */
  spareNormal: number | null;
}

/** PyTorch's CUDA generator. */
export interface PhiloxStream {
  readonly algorithm: "philox";
  readonly seed: bigint;
  /** Of the GPU whose numbers it gives. Large draws depend on it. */
  readonly multiprocessors: number;
  /** Words used of each thread's subsequence: a multiple of 4. */
  offset: number;
}

export type Stream = Mt19937Stream | PhiloxStream;

/** A generator, as the lowering of a random op draws from it. Drawing advances the stream. */
export interface RandomSource {
  readonly stream: Stream;
}
