import {
  coordinatesOf,
  denseLayout,
  elementCount,
  isContiguous,
  positionOf,
} from "../../../kernels/layout";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { convolutionSums } from "./convolution-sums";
import { productSums } from "./product-sums";
import { reductionSums } from "./reduction-sums";
import { broadcastPosition, NamedArguments, type Sums } from "./sums";

function sumsOfOne(analysis: Analysis, op: Op, result: Value): Sums | null {
  const args = new NamedArguments(analysis, op);
  return (
    productSums(args) ?? convolutionSums(args, op.outputs.indexOf(result)) ?? reductionSums(args)
  );
}

/** The `add` may see the product reshaped, as after a batched `matmul`. */
function withAddedBias(analysis: Analysis, product: Op, add: Op, result: Value): Sums | null {
  const args = new NamedArguments(analysis, add);
  const made = product.results.at(0);
  if (!made || args.kind !== "add" || args.number("alpha", 1) !== 1) return null;
  const isProduct = (name: string) => {
    const value = args.value(name);
    if (value?.version !== made.version || value.dtype !== result.dtype) return false;
    const isWhole = [value, result].every(
      ({ shape }) => elementCount(shape) === elementCount(made.shape),
    );
    return isWhole && (value === made || (isContiguous(value) && isContiguous(made)));
  };
  const bias = isProduct("self")
    ? args.operand("other")
    : isProduct("other") && args.operand("self");
  const sums = bias && sumsOfOne(analysis, product, made);
  if (!bias || !sums || sums.biasAt) return null;
  const layout = denseLayout(result.shape);
  return {
    ...sums,
    termsAt: (at) => sums.termsAt(coordinatesOf(made.shape, positionOf(layout, at))),
    biasAt: (at) => bias.values[broadcastPosition(bias, at)],
  };
}

/** The sums behind `result`, which the last of `ops` made. */
export function sumsOf(analysis: Analysis, ops: readonly Op[], result: Value): Sums | null {
  if (ops.length === 1) return sumsOfOne(analysis, ops[0], result);
  return ops.length === 2 ? withAddedBias(analysis, ops[0], ops[1], result) : null;
}
