/** `torch.linalg`. */
import { bind } from "../../runtime/options";
import type { Tensor } from "../tensor";
import type { Dims, OutOptions, ReduceOptions } from "../types";
import { norm } from "./reductions";

type Options = ReduceOptions & OutOptions & { ord?: number };

/** The norm of order `ord` (2 by default) of all elements, or along `dim`. */
export function vectorNorm(
  input: Tensor,
  ...rest: [
    ord?: number | Options,
    dim?: Dims | Options,
    keepdim?: boolean | Options,
    options?: Options,
  ]
): Tensor {
  const { ord, ...options } = bind<Options>(
    "vectorNorm",
    rest,
    ["ord", "dim", "keepdim"],
    ["dtype", "out"],
  );
  return norm(input, ord, options);
}
