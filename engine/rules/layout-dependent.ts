/** The result changes with the strides, while the elements are the same. */
import type { Rule } from "./analysis";
import { rawViews } from "./memory/raw-views";
import { lostWrites, overlappingWrites } from "./memory/stray-writes";
import { strideBlindKernels } from "./memory/stride-blind-kernels";

export const layoutDependent: Rule = async (analysis) => [
  ...(await strideBlindKernels(analysis)),
  ...rawViews(analysis),
  ...overlappingWrites(analysis),
  ...lostWrites(analysis),
];
