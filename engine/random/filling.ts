/** Which element of a tensor gets which number of a draw. */
import type { Dtype, FloatDtype } from "../../kernels/dtype";
import { denseLayout, elementCount, type Layout, type Shape } from "../../kernels/layout";
import type { View } from "../../kernels/primitives";
import { Misuse } from "../ops/call";
import type { Primitives } from "../ops/lowering/builder";
import { allDims, expand, formatShape, permute } from "../ops/lowering/views";

const drawnDtypes: readonly FloatDtype[] = ["float32", "float64", "float16", "bfloat16"];

export function drawnDtype(wanted: Dtype): FloatDtype {
  const found = drawnDtypes.find((name) => name === wanted);
  if (found) return found;
  throw new Misuse(`it cannot draw ${wanted}: use one of ${drawnDtypes.join(", ")}`);
}

/** The dimensions, outermost in memory first. Those with no order of their own keep their place. */
function memoryOrder(layout: Layout): number[] {
  const isOrdered = (dim: number) => layout.shape[dim] > 1 && layout.strides[dim] !== 0;
  const sorted = allDims(layout)
    .filter(isOrdered)
    .toSorted((a, b) => layout.strides[b] - layout.strides[a]);
  let next = 0;
  return allDims(layout).map((dim) => (isOrdered(dim) ? sorted[next++] : dim));
}

function inverse(order: readonly number[]): number[] {
  return order.map((_, dim) => order.indexOf(dim));
}

export function layoutOfSize(shape: Shape): Layout {
  if (shape.every((size) => size >= 0)) return denseLayout(shape);
  throw new Misuse(`the shape ${formatShape(shape)} has a negative size`);
}

/** The layout that `empty_like` gives. */
export function layoutLike(source: Layout, memoryFormat: string): Layout {
  const dims = allDims(source);
  const order =
    memoryFormat === "preserve_format"
      ? memoryOrder(source)
      : memoryFormat.startsWith("channels_last") && dims.length > 2
        ? [0, ...dims.slice(2), 1]
        : dims;
  return permute(denseLayout(order.map((dim) => source.shape[dim])), inverse(order));
}

/** PyTorch fills a tensor in the order of its memory. `draw` gets a count of at least one. */
export function inMemoryOrder(target: Layout, draw: (count: number) => View, p: Primitives): View {
  const count = elementCount(target.shape);
  if (count === 0) return expand(p.toFloat(0), target.shape);
  const order = memoryOrder(target);
  return permute(p.reshape(draw(count), permute(target, order).shape), inverse(order));
}
