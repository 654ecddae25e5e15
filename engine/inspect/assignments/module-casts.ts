/** `model.half()` runs the same op as `tensor.half()`, but gives the module. */
import type { Language } from "../../protocol";
import type { Op } from "../../trace/trace";
import { tokensOf } from "../source/tokens";

const CAST = "aten._to_copy.default";
const TENSOR_FUNCTIONS = /^torch\/(nn\/functional|nn\/init|functional|_tensor)\.py$/;

/** The op that first made a tensor, before any casts and writes in place. */
function makerOf(cast: Op): Op | null {
  let op: Op | null = cast;
  while (op && (op.name === CAST || op.writes.length > 0)) {
    op = (op.writes.at(0)?.before ?? op.inputs[0]).version?.op ?? null;
  }
  return op;
}

/** Tells whether an op may have been run by a method of some object that is no tensor. */
export function objectMethodTest(file: string, text: string, language: Language) {
  if (language === "python") {
    return ({ scope }: Op) => Boolean(scope?.library && !TENSOR_FUNCTIONS.test(scope.library.file));
  }
  const constructions = tokensOf(text, language).filter((token) => token.text === "new");
  const constructing = new Set<number | null>(constructions.map(({ line }) => line));
  const answers = new Map<string, boolean>();
  // A snippet's trace has no library frames, but a module's tensors are made under a `new`.
  return (op: Op) => {
    if (op.name !== CAST) return false;
    const key = `${op.site.id} ${op.inputs[0].version?.storage}`;
    if (!answers.has(key)) {
      const site = makerOf(op)?.site;
      const frames = site ? [site, ...(site.callers ?? [])] : [];
      const mayConstruct = frames.some((at) => at.file !== file || constructing.has(at.line));
      answers.set(key, mayConstruct);
    }
    return answers.get(key) === true;
  };
}
