import type { Figures } from "../../protocol";

const LEAST_EXPONENT = -1074;
const GREATEST_EXPONENT = 1023;

/** Counts finite, non-zero numbers by floor(log2 |x|). It reads their bits: `Math.log2` rounds. */
export class ExponentCounts {
  private readonly counts = new Float64Array(GREATEST_EXPONENT - LEAST_EXPONENT + 1);

  add(numbers: Float32Array | Float64Array): void {
    const words = new Int32Array(numbers.buffer, numbers.byteOffset, numbers.byteLength / 4);
    if (numbers instanceof Float32Array) this.addFloat32(words);
    else this.addFloat64(words);
  }

  /** From the lowest exponent that occurs to the highest. */
  histogram(): Figures["exponents"] {
    const first = this.counts.findIndex((count) => count > 0);
    if (first < 0) return { lowest: 0, counts: [] };
    const last = this.counts.findLastIndex((count) => count > 0);
    return { lowest: first + LEAST_EXPONENT, counts: [...this.counts.subarray(first, last + 1)] };
  }

  private addFloat32(words: Int32Array): void {
    const byField = new Int32Array(256);
    for (let i = 0; i < words.length; i++) byField[(words[i] >> 23) & 0xff]++;
    for (let field = 1; field < 255; field++) {
      this.counts[field - 127 - LEAST_EXPONENT] += byField[field];
    }
    if (byField[0] === 0) return;
    for (let i = 0; i < words.length; i++) {
      // Zero wraps round to the top, so one comparison finds the subnormals.
      const magnitude = words[i] & 0x7fffffff;
      if (((magnitude - 1) & 0x7fffffff) < 0x7fffff) {
        this.counts[31 - Math.clz32(magnitude) - 149 - LEAST_EXPONENT]++;
      }
    }
  }

  private addFloat64(words: Int32Array): void {
    const { counts } = this;
    for (let i = 0; i < words.length; i += 2) {
      const low = words[i];
      const high = words[i + 1] & 0x7fffffff;
      const field = high >> 20;
      if (field === 0x7ff) continue;
      if (field > 0) counts[field - 1023 - LEAST_EXPONENT]++;
      else if (high !== 0) counts[63 - Math.clz32(high)]++;
      else if (low !== 0) counts[31 - Math.clz32(low)]++;
    }
  }
}
