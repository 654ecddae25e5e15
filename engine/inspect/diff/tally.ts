/** What a comparison remembers of the elements that it has seen. Its size is fixed. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import type { Element, Elements } from "../../../kernels/elements";
import { floatFormats, roundToFormat } from "../../../kernels/float-format";
import { type ErrorSpread, type Nearness, toJsonNumber } from "../../protocol";
import { ulpsFrom } from "../../replay/compare";
import { ToleranceSearch } from "./closeness";
import { narrowerOf, stepBelow, subtract } from "./measures";

const WORST_COUNT = 10;
const EXPONENT_BIAS = 1023;
const scratch = new DataView(new ArrayBuffer(8));

export interface Ranked {
  position: number;
  error: number;
  a: Element;
  b: Element;
  reference: Element | undefined;
}

/** The elements with the largest errors. Of equals, the first. */
class Ranking {
  readonly entries: Ranked[] = [];
  /** What an error must exceed to enter. */
  bar = 0;

  add(entry: Ranked): void {
    const place = this.entries.findLastIndex(({ error }) => error >= entry.error) + 1;
    this.entries.splice(place, 0, entry);
    if (this.entries.length > WORST_COUNT) this.entries.pop();
    if (this.entries.length === WORST_COUNT) this.bar = this.entries[WORST_COUNT - 1].error;
  }
}

class MeasureTally {
  readonly worst = new Ranking();
  private readonly byExponent = new Float64Array(2048);
  largest = 0;

  count(error: number): void {
    scratch.setFloat64(0, error);
    this.byExponent[scratch.getUint16(0) >> 4]++;
    if (error > this.largest) this.largest = error;
  }

  spread(): ErrorSpread {
    const first = Math.max(0, this.byExponent.findIndex(Boolean));
    const counts = [...this.byExponent.subarray(first, this.byExponent.findLastIndex(Boolean) + 1)];
    const lowest = counts.length > 0 ? first - EXPONENT_BIAS : 0;
    return { largest: toJsonNumber(this.largest), histogram: { lowest, counts } };
  }
}

/** Without a sign, and Infinity for a NaN on one side. */
export function sizeOf(difference: number): number {
  return Number.isNaN(difference) ? Infinity : Math.abs(difference);
}

/** Whether a NaN or an infinity is what the dtype makes of a finite reference beyond its range. */
export function isOverflow(value: Element, reference: Element, dtype: Dtype): boolean {
  if (!isFloat(dtype) || Number.isFinite(value) || !Number.isFinite(reference)) return false;
  return Object.is(roundToFormat(floatFormats[dtype], Number(reference)), value);
}

export class Tally {
  readonly ulpDtype: Dtype;
  differing = 0;
  readonly nonFinite = { onlyA: 0, onlyB: 0, unlike: 0 };
  /** `overflows` and `unexplained` are those of the NaNs and infinities with a finite reference. */
  readonly shared = { nans: 0, infinities: 0, overflows: 0, unexplained: 0, signedZeros: 0 };
  readonly absolute = new MeasureTally();
  readonly relative = new MeasureTally();
  readonly ulps = new MeasureTally();
  /** Of the element with the largest absolute difference. */
  ulpsAtLargest = 0;
  /** Among the elements where A and B agree, by ULPs from the reference. */
  readonly furthest = new Ranking();
  readonly tolerance: ToleranceSearch;
  private readonly offA = { largest: 0, nearerIn: 0 };
  private readonly offB = { largest: 0, nearerIn: 0 };
  private readonly stepBelow: (magnitude: number) => number;
  private position = 0;

  constructor(a: Dtype, b: Dtype) {
    this.ulpDtype = narrowerOf(a, b);
    this.stepBelow = stepBelow(this.ulpDtype);
    this.tolerance = new ToleranceSearch(a, b);
  }

  /** The next elements in row-major order. */
  add(first: Elements, second: Elements, references: Elements | null): void {
    for (let i = 0; i < first.length; i++, this.position++) {
      const a = first[i];
      const b = second[i];
      const reference = references?.[i];
      const gap = a === b ? 0 : sizeOf(subtract(a, b));
      if (gap > 0) this.addDiffering(a, b, reference, gap);
      else this.addAgreeing(a, b, reference);
    }
  }

  nearness(): Nearness {
    const { offA, offB } = this;
    const lean =
      offA.largest === offB.largest ? offB.nearerIn - offA.nearerIn : offA.largest - offB.largest;
    return {
      nearer: lean < 0 ? "a" : lean > 0 ? "b" : "neither",
      a: { ...offA, largest: toJsonNumber(offA.largest) },
      b: { ...offB, largest: toJsonNumber(offB.largest) },
    };
  }

  private addAgreeing(a: Element, b: Element, reference: Element | undefined): void {
    const isFinite = typeof a === "bigint" || Number.isFinite(a);
    if (!isFinite) this.shared[Number.isNaN(a) ? "nans" : "infinities"]++;
    else if (a === 0 && b === 0 && !Object.is(a, b)) this.shared.signedZeros++;
    if (reference === undefined || reference === a) return;
    if (isFinite) this.addDistances(a, b, reference);
    else if (isOverflow(a, reference, this.ulpDtype)) this.shared.overflows++;
    else if (Number.isFinite(reference)) this.shared.unexplained++;
    if (this.differing > 0) return;
    const error = ulpsFrom(reference, a, this.ulpDtype);
    if (error > this.furthest.bar) {
      this.furthest.add({ position: this.position, error, a, b, reference });
    }
  }

  private addDiffering(a: Element, b: Element, reference: Element | undefined, gap: number): void {
    this.differing++;
    if (reference !== undefined) this.addDistances(a, b, reference);
    const x = Number(a);
    const y = Number(b);
    let relative = Infinity;
    let ulps = Infinity;
    if (Number.isFinite(x) && Number.isFinite(y)) {
      const magnitude = Math.max(Math.abs(x), Math.abs(y));
      relative = gap / magnitude;
      ulps = gap / this.stepBelow(magnitude);
      if (gap > this.absolute.largest) this.ulpsAtLargest = ulps;
      this.absolute.count(gap);
      this.relative.count(relative);
      this.ulps.count(ulps);
      this.tolerance.add(x, y, gap);
    } else {
      this.nonFinite[Number.isFinite(y) ? "onlyA" : Number.isFinite(x) ? "onlyB" : "unlike"]++;
    }
    this.rank(this.absolute.worst, gap, a, b, reference);
    this.rank(this.relative.worst, relative, a, b, reference);
    this.rank(this.ulps.worst, ulps, a, b, reference);
  }

  private rank(ranking: Ranking, error: number, a: Element, b: Element, reference?: Element): void {
    if (error > ranking.bar) ranking.add({ position: this.position, error, a, b, reference });
  }

  private addDistances(a: Element, b: Element, reference: Element): void {
    const fromA = sizeOf(subtract(a, reference));
    const fromB = sizeOf(subtract(b, reference));
    if (fromA > this.offA.largest) this.offA.largest = fromA;
    if (fromB > this.offB.largest) this.offB.largest = fromB;
    if (fromA < fromB) this.offA.nearerIn++;
    if (fromB < fromA) this.offB.nearerIn++;
  }
}
