import { dtypes, isDtype } from "../../kernels/dtype";
import { denseBytes } from "../../kernels/elements";
import { elementCount } from "../../kernels/layout";
import { BytesMissing } from "../trace/tensor-reader";
import type { Value } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";

/** Reads a repro's inputs for as long as they fit. */
export class InputReader {
  /** Why the first input that is missing is so, as a clause. */
  whyMissing: string | null = null;
  private bytesLeft: number;

  constructor(
    private readonly folder: TraceFolder,
    private readonly options: { values: boolean; maxBytes: number },
  ) {
    this.bytesLeft = options.maxBytes;
  }

  /** The values' elements, one after another. Those that were never written are 0. */
  read(values: readonly Value[]): Uint8Array | null {
    if (!this.options.values) return this.missing("the bundle was exported without tensor values");
    const sizeOf = ({ dtype, shape }: Value) =>
      elementCount(shape) * (isDtype(dtype) ? dtypes[dtype].bytes : Infinity);
    const size = values.reduce((sum, value) => sum + sizeOf(value), 0);
    if (size > this.bytesLeft) return this.missing("its inputs did not fit the bundle's size");
    try {
      const bytes = Buffer.concat(
        values.map((value) => denseBytes(this.folder.read(value, "zero"))),
      );
      this.bytesLeft -= size;
      // A copy, because a small Buffer is not aligned for wide elements.
      return new Uint8Array(bytes);
    } catch (error) {
      if (error instanceof BytesMissing) return this.missing("the trace did not keep its inputs");
      throw error;
    }
  }

  private missing(why: string): null {
    this.whyMissing ??= why;
    return null;
  }
}
