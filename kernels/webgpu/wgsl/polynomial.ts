/** Horner's form of a polynomial in `x`, from its coefficients, the constant first. */
export function polynomial(x: string, coefficients: readonly number[]): string {
  return coefficients
    .map((coefficient) => `${coefficient.toExponential(9)}f`)
    .reduceRight((higher, coefficient) => `fma(${higher}, ${x}, ${coefficient})`);
}

/** A polynomial whose nth coefficient is `term(n)`. */
export function series(x: string, length: number, term: (n: number) => number): string {
  const coefficients = Array.from({ length }, (_, n) => term(n));
  return polynomial(x, coefficients);
}

export function factorial(n: number): number {
  return n < 2 ? 1 : n * factorial(n - 1);
}

/** A constant as the sum of two floats. */
export function pair(value: number): string {
  const high = Math.fround(value);
  return `vec2f(${high.toExponential(16)}, ${(value - high).toExponential(16)})`;
}
