import type { OpDefinition } from "../definition";
import * as activations from "./activations";
import * as arithmetic from "./arithmetic";
import * as batchNorm from "./batch-norm";
import * as comparisons from "./comparisons";
import * as convolution from "./convolution";
import * as copies from "./copies";
import * as creation from "./creation";
import * as distances from "./distances";
import * as embedding from "./embedding";
import * as functions from "./functions";
import * as matmul from "./matmul";
import * as norms from "./norms";
import * as pooling from "./pooling";
import * as random from "./random";
import * as reductions from "./reductions";
import * as softmax from "./softmax";
import * as upsampling from "./upsampling";
import * as views from "./views";

/** Each module exports definitions, or lists of them, and nothing else. */
const modules: Record<string, OpDefinition | readonly OpDefinition[]>[] = [
  activations,
  arithmetic,
  batchNorm,
  comparisons,
  convolution,
  copies,
  creation,
  distances,
  embedding,
  functions,
  matmul,
  norms,
  pooling,
  random,
  reductions,
  softmax,
  upsampling,
  views,
];

export const definitions: readonly OpDefinition[] = modules.flatMap((module) =>
  Object.values(module).flat(),
);
