import { elementCount } from "../../../../../kernels/layout";
import { autocastAs } from "../../../autograd/precision";
import { aten } from "../../../runtime/dispatch";
import { handleOf } from "../../../runtime/handles";
import { bind } from "../../../runtime/options";
import { refuse, requireAlike } from "../../../runtime/refusal";
import type { Tensor } from "../../tensor";

/** `input @ weight.t() + bias`, over the last dimension. */
export function linear(input: Tensor, weight: Tensor, bias?: Tensor | null): Tensor {
  return autocastAs("linear", [input, weight, bias], ([x, w, b]) => {
    requireAlike("linear.default", { input: x, weight: w, ...(b && { bias: b }) });
    const [features] = x.shape.slice(-1);
    if (features === undefined || features !== w.shape.at(-1)) {
      const problem = `input's last dimension must have the weight's ${w.shape.at(-1)} features`;
      refuse("linear.default", problem, { input: x, weight: w });
    }
    if (!b) return x.matmul(w.t());
    if (x.dim() === 2 && w.dim() === 2) return b.addmm(x, w.t());
    if (!x.isContiguous() || b.dim() !== 1 || w.dim() !== 2) return x.matmul(w.t()).add(b);
    const leading = x.shape.slice(0, -1);
    return b.addmm(x.view([elementCount(leading), features]), w.t()).view([...leading, w.shape[0]]);
  });
}

export interface EmbeddingOptions {
  /** The row that gets no gradient. */
  paddingIdx?: number;
}

/** The rows of `weight` that the integers in `input` name. */
export function embedding(input: Tensor, weight: Tensor, options?: EmbeddingOptions): Tensor {
  const { paddingIdx } = bind<EmbeddingOptions>("embedding", [options], ["paddingIdx"]);
  if (paddingIdx === undefined) return aten("embedding.default", [weight, input]);
  const [rows] = handleOf(weight).shape;
  if (paddingIdx >= rows || paddingIdx < -rows) {
    throw new RangeError(`embedding: paddingIdx ${paddingIdx} is not one of the ${rows} rows.`);
  }
  return aten("embedding.default", [weight, input, (paddingIdx + rows) % rows]);
}

/** A new last dimension with a 1 at each class. By default the largest class is the last. */
export function oneHot(input: Tensor, numClasses?: number | { numClasses?: number }): Tensor {
  const given = bind<{ numClasses?: number }>("oneHot", [numClasses], ["numClasses"]).numClasses;
  const { shape, dtype, device } = handleOf(input);
  if (dtype !== "int64") refuse("one_hot.default", "it takes int64: cast with long()", { input });
  const classes = given === undefined || given === -1 ? input.max().item() + 1 : given;
  const zeros = aten("zeros.default", [[...shape, classes]], { dtype, device });
  return aten("scatter_.value", [zeros, -1, input.unsqueeze(-1), 1]);
}
