import type { OpDefinition } from "../definition";
import * as activations from "./activations";
import * as arithmetic from "./arithmetic";
import * as comparisons from "./comparisons";
import * as copies from "./copies";
import * as creation from "./creation";
import * as functions from "./functions";
import * as matmul from "./matmul";
import * as random from "./random";
import * as reductions from "./reductions";
import * as softmax from "./softmax";
import * as views from "./views";

/** Each module exports definitions, or lists of them, and nothing else. */
const modules: Record<string, OpDefinition | readonly OpDefinition[]>[] = [
  activations,
  arithmetic,
  comparisons,
  copies,
  creation,
  functions,
  matmul,
  random,
  reductions,
  softmax,
  views,
];

export const definitions: readonly OpDefinition[] = modules.flatMap((module) =>
  Object.values(module).flat(),
);
