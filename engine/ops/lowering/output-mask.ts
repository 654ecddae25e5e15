import type { View } from "../../../kernels/primitives";

/** A backward op returns None for each gradient that its mask leaves out. */
export function wanted(gradients: readonly View[], mask: readonly boolean[]): (View | null)[] {
  return gradients.map((gradient, i) => (mask[i] ? gradient : null));
}
