import type { OpDefinition } from "../definition";
import * as activations from "./activations";
import * as arithmetic from "./arithmetic";
import * as attention from "./attention";
import * as batchNorm from "./batch-norm";
import * as binaryFunctions from "./binary-functions";
import * as bitwise from "./bitwise";
import * as comparisons from "./comparisons";
import * as composites from "./composites";
import * as convolution from "./convolution";
import * as copies from "./copies";
import * as counting from "./counting";
import * as creation from "./creation";
import * as distances from "./distances";
import * as division from "./division";
import * as embedding from "./embedding";
import * as extremes from "./extremes";
import * as functions from "./functions";
import * as indexing from "./indexing";
import * as losses from "./losses";
import * as matmul from "./matmul";
import * as moments from "./moments";
import * as nllLoss from "./nll-loss";
import * as norms from "./norms";
import * as optimizers from "./optimizers";
import * as padding from "./padding";
import * as pooling from "./pooling";
import * as random from "./random";
import * as randomDiscrete from "./random-discrete";
import * as randomKeys from "./random-keys";
import * as rearranging from "./rearranging";
import * as reductions from "./reductions";
import * as scans from "./scans";
import * as scatter from "./scatter";
import * as selection from "./selection";
import * as smoothActivations from "./smooth-activations";
import * as softmax from "./softmax";
import * as sorting from "./sorting";
import * as transformer from "./transformer";
import * as upsampling from "./upsampling";
import * as viewInverses from "./view-inverses";
import * as views from "./views";

/** Each module exports definitions, or lists of them, and nothing else. */
const modules: Record<string, OpDefinition | readonly OpDefinition[]>[] = [
  activations,
  arithmetic,
  attention,
  batchNorm,
  binaryFunctions,
  bitwise,
  comparisons,
  composites,
  convolution,
  copies,
  counting,
  creation,
  distances,
  division,
  embedding,
  extremes,
  functions,
  indexing,
  losses,
  matmul,
  moments,
  nllLoss,
  norms,
  optimizers,
  padding,
  pooling,
  random,
  randomDiscrete,
  randomKeys,
  rearranging,
  reductions,
  scans,
  scatter,
  selection,
  smoothActivations,
  softmax,
  sorting,
  transformer,
  upsampling,
  viewInverses,
  views,
];

export const definitions: readonly OpDefinition[] = modules.flatMap((module) =>
  Object.values(module).flat(),
);
