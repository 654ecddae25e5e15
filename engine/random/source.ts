/** A generator, as the lowering of a random op draws from it. */
export interface RandomSource {
  readonly algorithm: "mt19937" | "philox";
}
