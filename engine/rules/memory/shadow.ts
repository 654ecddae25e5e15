/** Which elements of a storage depend on memory that nothing wrote. */
import { dtypes, isDtype, isFloat } from "../../../kernels/dtype";
import { elementCount, forEachRow, type Layout, span } from "../../../kernels/layout";
import type { Op, Value, Version } from "../../trace/trace";

/** Far from ordinary data, so that `max` and `min` show it, yet a mask of -1e4 still hides it. */
const FLOAT_FILL = 500;
const INTEGER_FILL = 101;
const GOLDEN_RATIO = 0.6180339887;

/** A run is imagined twice, each time with other contents in the unwritten memory. */
export type Heap = 0 | 1;

/** An op's result in row-major order under both heaps, and where that makes a difference. */
export interface Imagined {
  readonly tainted: Uint8Array;
  readonly values: readonly [ArrayLike<number | bigint>, ArrayLike<number | bigint>];
}

export interface Trail {
  /** The allocation, then each op that passed its contents on. */
  readonly path: readonly Op[];
  /** The first op that computed on the contents, as opposed to moving them. */
  readonly firstUse?: { op: Op; value: Value; count: number; first: number };
}

export function itemSizeOf({ dtype }: Pick<Value, "dtype">): number {
  return isDtype(dtype) ? dtypes[dtype].bytes : 0;
}

/** Visits each element's place in the storage, and its row-major position in the tensor. */
function forEachPlace(layout: Layout, visit: (place: number, position: number) => void) {
  let position = 0;
  forEachRow([layout], ([start], [step], length) => {
    for (let i = 0; i < length; i++) visit(start + i * step, position++);
  });
}

export class Shadow {
  /** Null while all elements are alike, which spares an allocation that is filled at once. */
  private tainted: Uint8Array | null = null;
  private computed: [Float64Array, Float64Array] | null = null;
  private readonly length: number;
  private readonly dtype: string;
  private readonly storage: number;
  private seenVersion: number;
  private remaining: number;

  constructor(
    value: Value,
    public trail: Trail,
    length = span(value).end,
  ) {
    const version = value.version as Version;
    this.length = this.remaining = length;
    this.dtype = value.dtype;
    this.storage = version.storage;
    this.seenVersion = version.id;
  }

  get isClean(): boolean {
    return this.remaining === 0;
  }

  get isPartial(): boolean {
    return this.remaining < this.length;
  }

  fits(layout: Layout & { dtype: string }): boolean {
    return itemSizeOf(layout) === itemSizeOf({ dtype: this.dtype });
  }

  /** Takes in what was written with no op, as through NumPy. */
  catchUp({ version: latest }: Value): void {
    for (let version = latest; version && version.id > this.seenVersion; version = version.parent) {
      if (version.region && !version.op && !version.resaved) this.clear(version.region);
    }
    this.seenVersion = Math.max(this.seenVersion, latest?.id ?? 0);
  }

  /** How many elements of a tensor are tainted, and the position of the first. */
  measure(layout: Layout): { count: number; first: number } {
    if (!this.isPartial && span(layout).end <= this.length) {
      return { count: elementCount(layout.shape), first: 0 };
    }
    const found = { count: 0, first: 0 };
    this.forEachTainted(layout, (_, position) => {
      if (found.count++ === 0) found.first = position;
    });
    return found;
  }

  forEachTainted(layout: Layout, visit: (place: number, position: number) => void): void {
    if (this.isClean) return;
    const tainted = this.marks();
    forEachPlace(layout, (place, position) => {
      if (tainted[place]) visit(place, position);
    });
  }

  valueAt(place: number, heap: Heap): number {
    return this.computed ? this.computed[heap][place] : this.fillAt(place, heap);
  }

  clear(layout: Layout & { dtype: string }): void {
    const count = elementCount(layout.shape);
    const isWhole = count === this.length && span(layout).end === count;
    if (isWhole || !this.fits(layout)) [this.tainted, this.remaining] = [null, 0];
    else this.forEachTainted(layout, (place) => this.mark(place, 0));
  }

  write(layout: Layout, { tainted, values }: Imagined): void {
    const fills = (heap: Heap) => new Float64Array(this.length).map((_, i) => this.fillAt(i, heap));
    const computed = (this.computed ??= [fills(0), fills(1)]);
    forEachPlace(layout, (place, position) => {
      if (place >= this.length) return;
      this.mark(place, tainted[position]);
      computed[0][place] = Number(values[0][position]);
      computed[1][place] = Number(values[1][position]);
    });
  }

  private marks(): Uint8Array {
    return (this.tainted ??= new Uint8Array(this.length).fill(this.isClean ? 0 : 1));
  }

  private mark(place: number, isTainted: number): void {
    const tainted = this.marks();
    this.remaining += isTainted - tainted[place];
    tainted[place] = isTainted;
  }

  /** Floats vary by place and storage, or `softmax` and a difference of two buffers would hide them. */
  private fillAt(place: number, heap: Heap): number {
    if (this.dtype === "bool") return 1 - heap;
    if (!isFloat(this.dtype)) return heap === 0 ? INTEGER_FILL : 0;
    const size = FLOAT_FILL * (1 + (((place + 1) * GOLDEN_RATIO + this.storage * Math.PI) % 1));
    return heap === 0 ? size : -size;
  }
}
