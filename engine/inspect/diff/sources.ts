import { isDtype } from "../../../kernels/dtype";
import { bytesOf, denseTensor, encode, valuesOf } from "../../../kernels/elements";
import { sameShape, type Shape } from "../../../kernels/layout";
import { REFERENCE } from "../../lanes/engine-lane";
import { type Measure, type TensorRef, UNROUNDED_REFERENCE } from "../../protocol";
import type { Context } from "../context";
import { countsOf, sliced } from "../tensor/ranges";
import type { TensorSource } from "../tensor-source";
import { laneResult } from "./lane-result";
import { differenceIn, narrowerOf } from "./measures";

/** Throws `BytesMissing`, with the reason, where the lane gives no result. */
export async function laneSource(
  context: Context,
  { op: index, output, lane }: Extract<TensorRef, { kind: "lane" }>,
): Promise<TensorSource> {
  const op = context.folder.trace.op(index);
  const unrounded = lane === UNROUNDED_REFERENCE;
  const tensor = await laneResult(context, op, unrounded ? REFERENCE : lane, output);
  const wanted = op.results[output].dtype;
  const dtype = lane === REFERENCE && isDtype(wanted) ? wanted : tensor.dtype;
  return {
    dtype,
    shape: tensor.shape,
    read(ranges) {
      const part = sliced(tensor, ranges);
      if (dtype === part.dtype) return part;
      return denseTensor(dtype, part.shape, encode(dtype, valuesOf(part)));
    },
  };
}

/** Why tensors of these shapes cannot be compared, or null if they can. */
export function shapeObstacle(a: Shape, b: Shape): string | null {
  if (sameShape(a, b)) return null;
  const fact = `The shapes differ: A is [${a.join(", ")}] and B is [${b.join(", ")}].`;
  const [first, second] = [a, b].map((shape) => shape.filter((size) => size !== 1));
  if (sameShape(first, second)) {
    return `${fact} They differ only in dimensions of size 1: squeeze those to compare them.`;
  }
  if (sameShape(first.toSorted(), second.toSorted())) {
    return `${fact} One may be a transpose of the other: permute it to compare them.`;
  }
  return `${fact} Only tensors of one shape can be compared.`;
}

export function differenceSource(a: TensorSource, b: TensorSource, measure: Measure): TensorSource {
  const obstacle = shapeObstacle(a.shape, b.shape);
  if (obstacle) throw new Error(obstacle);
  const difference = differenceIn(measure, narrowerOf(a.dtype, b.dtype));
  return {
    dtype: "float64",
    shape: a.shape,
    read(ranges) {
      const [first, second] = [valuesOf(a.read(ranges)), valuesOf(b.read(ranges))];
      const values = new Float64Array(first.length);
      for (let i = 0; i < values.length; i++) {
        if (first[i] !== second[i]) values[i] = difference(first[i], second[i]);
      }
      return denseTensor("float64", countsOf(ranges), bytesOf(values));
    },
  };
}
