/** The orders in which kernels add up their terms. */

export type Round = (value: number) => number;

export interface Order {
  readonly name: string;
  /** With fewer terms it is no different from another order. */
  readonly leastTerms: number;
  /** `round` is the accumulator's rounding, and `store` that of the result's dtype. */
  total(terms: Float64Array, start: number, round: Round, store: Round): number;
}

function running(terms: Float64Array, start: number, round: Round, first = 0, step = 1): number {
  let total = start;
  for (let i = first; i >= 0 && i < terms.length; i += step) total = round(total + terms[i]);
  return total;
}

function pairwise(terms: Float64Array, round: Round, from: number, count: number): number {
  if (count === 1) return round(terms[from]);
  const half = 1 << (31 - Math.clz32(count - 1));
  return round(
    pairwise(terms, round, from, half) + pairwise(terms, round, from + half, count - half),
  );
}

/** As vector registers, or the threads of a warp, do. */
function interleaved(count: number): Order {
  return {
    name: `summed in ${count} interleaved parts`,
    leastTerms: 2 * count,
    total(terms, start, round) {
      const parts = Float64Array.from({ length: count }, (_, part) =>
        running(terms, part === 0 ? start : 0, round, part, count),
      );
      return running(parts, 0, round);
    },
  };
}

/** As cuBLAS may when it splits a long product, if reduced-precision reductions are allowed. */
function storedParts(count: number): Order {
  return {
    name: `summed in ${count} parts that are each rounded to the result's dtype`,
    leastTerms: 32 * count,
    total(terms, start, round, store) {
      const size = Math.ceil(terms.length / count);
      const parts = Float64Array.from({ length: count }, (_, part) =>
        store(running(terms.subarray(part * size, (part + 1) * size), 0, round)),
      );
      return running(parts, start, round);
    },
  };
}

export const firstToLast: Order = {
  name: "summed first to last",
  leastTerms: 0,
  total: (terms, start, round) => running(terms, start, round),
};

export const orders: readonly Order[] = [
  firstToLast,
  {
    name: "summed last to first",
    leastTerms: 2,
    total: (terms, start, round) => running(terms, start, round, terms.length - 1, -1),
  },
  {
    name: "summed pairwise",
    leastTerms: 4,
    total: (terms, start, round) => round(start + pairwise(terms, round, 0, terms.length)),
  },
  ...[4, 8, 16, 32].map(interleaved),
];

export const ordersWithStoredParts: readonly Order[] = [2, 4, 8].map(storedParts);
