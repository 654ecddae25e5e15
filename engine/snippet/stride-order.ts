/** Elementwise results keep the order in which their inputs lie in memory, as PyTorch's do. */
import { denseLayout, isContiguous, type Layout, type Shape } from "../../kernels/layout";
import * as activations from "../ops/aten/activations";
import * as arithmetic from "../ops/aten/arithmetic";
import * as binaryFunctions from "../ops/aten/binary-functions";
import * as bitwise from "../ops/aten/bitwise";
import * as comparisons from "../ops/aten/comparisons";
import * as division from "../ops/aten/division";
import * as functions from "../ops/aten/functions";
import * as selection from "../ops/aten/selection";
import * as smoothActivations from "../ops/aten/smooth-activations";
import { overloadOf } from "../ops/plan";
import type { OpRequest } from "./messages";
import type { LiveTensor } from "./tensors";

const families = [
  activations,
  arithmetic,
  binaryFunctions,
  bitwise,
  comparisons,
  division,
  functions,
  selection,
  smoothActivations,
];
const elementwise = new Set<unknown>(families.flatMap((family) => Object.values(family).flat()));
const COPIES = /^aten\.(clone|_to_copy|flip|\w+_like)\./;

function keepsOrder({ name, kwargs }: OpRequest): boolean {
  // PyTorch's masked_fill starts from a contiguous copy.
  if (kwargs.memory_format === "contiguous_format" || name.startsWith("aten.masked_fill."))
    return false;
  return COPIES.test(name) || elementwise.has(overloadOf(name).definition);
}

/** An input's strides along the result's dimensions: 0 where it is broadcast. */
function stridesAlong(shape: Shape, input: Layout): number[] {
  const added = shape.length - input.shape.length;
  return shape.map((size, dim) =>
    input.shape[dim - added] === size ? input.strides[dim - added] : 0,
  );
}

/** The dimensions from the innermost on. The first input that tells two of them apart decides. */
function dimensionOrder(shape: Shape, inputs: number[][]): number[] {
  function compare(a: number, b: number): number {
    for (const strides of inputs) {
      if (strides[a] === 0 || strides[b] === 0) continue;
      if (strides[a] !== strides[b]) return strides[a] - strides[b];
      if (shape[a] > shape[b]) return 1;
    }
    return 0;
  }
  // An undecided pair makes this no total order, so the result depends on the sorting method.
  const order = shape.map((_, dim) => dim).toReversed();
  for (let next = 1; next < order.length; next++) {
    let moving = next;
    for (let before = next - 1; before >= 0; before--) {
      const comparison = compare(order[before], order[moving]);
      if (comparison < 0) break;
      if (comparison === 0) continue;
      [order[before], order[moving]] = [order[moving], order[before]];
      moving = before;
    }
  }
  return order;
}

/** The layout of an op's new result. */
export function layoutFor(
  { request, inputs }: { request: OpRequest; inputs: readonly LiveTensor[] },
  shape: Shape,
): Layout {
  // PyTorch stores each coordinate's positions side by side.
  if (request.name === "aten.nonzero.default")
    return { shape, strides: [1, Math.max(shape[0], 1)], offset: 0 };
  const layouts = inputs.map(({ placement }) => placement);
  if (layouts.every(isContiguous) || !keepsOrder(request)) return denseLayout(shape);
  const strides = shape.map(() => 0);
  let step = 1;
  for (const dim of dimensionOrder(
    shape,
    layouts.map((layout) => stridesAlong(shape, layout)),
  )) {
    strides[dim] = step;
    step *= Math.max(shape[dim], 1);
  }
  return { shape, strides, offset: 0 };
}
