/** Runs single ops on a lane, with no trace. */
import type { Lane } from "../../engine/lanes/lane";
import type { CallArgument, TensorArgument } from "../../engine/ops/call";
import type { Dtype } from "../../kernels/dtype";
import { denseTensor, type Element, encode } from "../../kernels/elements";
import { denseLayout } from "../../kernels/layout";

export function storedArgument(dtype: Dtype, shape: number[], bytes: Uint8Array): TensorArgument {
  const read = () => denseTensor(dtype, shape, bytes);
  return { id: 0, dtype, device: "cpu", ...denseLayout(shape), read };
}

export function tensorArgument(
  dtype: Dtype,
  values: Element[],
  shape = [values.length],
): TensorArgument {
  return storedArgument(dtype, shape, encode(dtype, values));
}

/** The op's first result. */
export async function runOp(lane: Lane, name: string, args: CallArgument[], kwargs = {}) {
  const [{ tensor }] = await lane.run({
    name: `aten.${name}`,
    args,
    kwargs,
    defaultFloat: "float32",
  });
  return tensor;
}
