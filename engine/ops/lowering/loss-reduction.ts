import { Misuse } from "../call";
import { int, type Parameter, withDefault } from "../parameters";

/** In the order of ATen's numbers for them. */
const reductions = ["none", "mean", "sum"] as const;

export type Reduction = (typeof reductions)[number];

/** How a loss combines its elements. */
export const reduction: Parameter<Reduction> = {
  parse(argument, name) {
    const index = withDefault(int, 1).parse(argument, name);
    if (index in reductions) return reductions[index];
    throw new Misuse(`${name} must be 0 (none), 1 (mean) or 2 (sum), not ${index}`);
  },
};
