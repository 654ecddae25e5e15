/** The ops behind a difference, and whether their inputs settle its value at all. */
import { dtypes, isFloat } from "../../../kernels/dtype";
import { floatFormats } from "../../../kernels/float-format";
import type { RegionSource } from "../../trace/tensor-reader";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { baseName, writersOf } from "../evidence/dataflow";
import { bySteps } from "../evidence/loops";
import { isJudged, isRepeatable, sizeOf } from "./numbers";

const MOST_SOURCES = 400;
const MOST_ELEMENTS = 2e7;
const PRODUCTS = /^(pow|square|mul|mm|bmm|dot)$/;
const GATHERS = /^(mean|sum|add|sub|div|mul|cumsum|to_copy|avg_pool\dd|convolution)$/;

export type Form = "squares" | "log" | "exp" | "cos" | "other";

function isSquare(op: Op): boolean {
  const [left, right] = op.inputs;
  return baseName(op) === "pow" ? op.args[1] === 2 : left.version === right?.version;
}

/** The products that an op's result is a sum or a mean of. */
function productsIn(analysis: Analysis, op: Op, depth = 4): Op[] {
  const name = baseName(op);
  if (PRODUCTS.test(name) && (name !== "mul" || op.inputs.length === 2)) return [op];
  if (depth === 0 || !GATHERS.test(name)) return [];
  return analysis.lineage.sourcesOf(op).flatMap((each) => productsIn(analysis, each, depth - 1));
}

/** `1 - cosine_similarity(a, b)` or the like: 1 against a sum of products, or a quotient of one. */
export function isSimilarity(analysis: Analysis, op: Op): boolean {
  const sums = op.inputs.length === 1 ? writersOf(op.inputs[0]) : [];
  const isDotProduct = (sum: Op) =>
    productsIn(analysis, sum).some(
      (product) => /mm|dot/.test(baseName(product)) || (product !== sum && !isSquare(product)),
    );
  return sums.some(isDotProduct);
}

export function formOf(analysis: Analysis, op: Op): Form {
  if (baseName(op) === "log") return "log";
  const terms = baseName(op).endsWith("mm") ? op.inputs.slice(0, 1) : op.inputs;
  const sources = terms.flatMap((input) => writersOf(input).slice(0, 1));
  const name = op.inputs.length === 1 && sources.length === 1 ? baseName(sources[0]) : "";
  if (name === "exp" || name === "cos") return name;
  const sides = sources.map((each) => productsIn(analysis, each));
  if (baseName(op).endsWith("mm")) sides.push([op]);
  const isExpanded = sides.length === 2 && sides.every((products) => products.length > 0);
  const hasSquare = sides.flat().some((each) => !baseName(each).endsWith("mm") && isSquare(each));
  return isExpanded && hasSquare ? "squares" : "other";
}

export function narrows(op: Op): boolean {
  const [from, to] = [op.inputs.at(-1)?.dtype ?? "", op.results.at(0)?.dtype ?? ""];
  if (!/^(to_copy|copy)$/.test(baseName(op)) || !isFloat(to)) return false;
  return isFloat(from) && floatFormats[from].mantissaBits > floatFormats[to].mantissaBits;
}

export interface Formula {
  readonly ops: ReadonlySet<Op>;
  /** It goes back to the data, with no loop and no narrowing cast between. */
  readonly isClosed: boolean;
}

export function formulaOf({ lineage }: Analysis, op: Op): Formula {
  const ops = new Set([op]);
  let [isWhole, elements] = [true, 0];
  for (const each of ops) {
    for (const source of lineage.sourcesOf(each)) {
      if (ops.has(source) || source.draw) continue;
      const fits = ops.size < MOST_SOURCES && elements + sizeOf(source) < MOST_ELEMENTS;
      if (!fits || !isRepeatable(source) || narrows(source)) {
        isWhole = false;
        continue;
      }
      ops.add(source);
      elements += sizeOf(source);
    }
  }
  const hasLoop = bySteps(ops).some((step) => step.length > 3);
  return { ops, isClosed: isWhole && !hasLoop };
}

/** The recorded floats with their last bit flipped, but for round numbers, which are likely exact. */
export function nudged(recorded: RegionSource): RegionSource {
  return (version) => {
    const bytes = recorded(version);
    const dtype = version.region?.dtype ?? "";
    if (!bytes || !isJudged(dtype)) return bytes;
    const copy = new Uint8Array(bytes);
    for (let i = 0; i < copy.length; i += dtypes[dtype].bytes) {
      if (copy[i] % 16 !== 0) copy[i] ^= 1;
    }
    return copy;
  };
}
