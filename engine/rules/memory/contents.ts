import { denseBytes, type HostTensor } from "../../../kernels/elements";
import { denseLayout } from "../../../kernels/layout";
import type { TensorArgument } from "../../ops/call";

/** The argument as a contiguous tensor that holds these elements. */
export function withContents(recorded: TensorArgument, contents: HostTensor): TensorArgument {
  const bytes = denseBytes(contents);
  const { dtype } = contents;
  return {
    ...recorded,
    ...denseLayout(contents.shape),
    read: ({ shape, strides, offset }) => ({ dtype, shape, strides, offset, bytes }),
  };
}
