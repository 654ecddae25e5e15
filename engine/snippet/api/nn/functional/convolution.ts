import { aten } from "../../../runtime/dispatch";
import { handleOf, isTensor } from "../../../runtime/handles";
import { bind } from "../../../runtime/options";
import type { Tensor } from "../../tensor";
import { batched, perDimension, type Sizes } from "./arguments";

export interface ConvOptions {
  stride?: Sizes;
  /** Zeros added on both sides. "same" keeps the input's size, at a stride of 1. */
  padding?: Sizes | "same" | "valid";
  dilation?: Sizes;
  /** The channels are split into this many independent groups. */
  groups?: number;
}

export interface ConvTransposeOptions extends ConvOptions {
  padding?: Sizes;
  /** Added to one side of the result. */
  outputPadding?: Sizes;
}

type Rest<Options> = [bias?: Tensor | null | (Options & { bias?: Tensor }), options?: Options];
type Convolution<Options> = (input: Tensor, weight: Tensor, ...rest: Rest<Options>) => Tensor;

/** What an even kernel needs beyond equal padding goes after the input. */
function paddedToSame(input: Tensor, weight: Tensor, dilation: number[]): [Tensor, number[]] {
  const totals = dilation.map((step, dim) => step * (handleOf(weight).shape[dim + 2] - 1));
  const extra = totals.toReversed().flatMap((total) => [0, total % 2]);
  const padded = extra.some(Boolean) ? aten("constant_pad_nd.default", [input, extra]) : input;
  return [padded, totals.map((total) => Math.floor(total / 2))];
}

function convolution(name: string, rank: number, isTransposed: boolean): Convolution<ConvOptions> {
  type Given = ConvOptions & { bias?: Tensor | null; outputPadding?: Sizes };
  const keywords = ["stride", "padding", "dilation", "groups"] as const;
  return (input, weight, ...rest) => {
    const given = bind<Given>(
      name,
      rest,
      ["bias"],
      isTransposed ? [...keywords, "outputPadding"] : keywords,
    );
    const sizes = (option: string, value: Sizes) => perDimension(`${name}: ${option}`, value, rank);
    const stride = sizes("stride", given.stride ?? 1);
    const dilation = sizes("dilation", given.dilation ?? 1);
    const { padding = 0, groups = 1, bias } = given;
    if (padding === "same" && (isTransposed || stride.some((step) => step !== 1))) {
      throw new RangeError(
        `${name}: padding "same" is only for plain convolution at a stride of 1.`,
      );
    }
    if (bias && !isTensor(bias)) throw new TypeError(`${name}: bias must be a tensor or null.`);
    return batched(name, input, rank, (batch) => {
      const [x, pads] =
        padding === "same"
          ? paddedToSame(batch, weight, dilation)
          : [batch, sizes("padding", padding === "valid" ? 0 : padding)];
      const more = [isTransposed, sizes("outputPadding", given.outputPadding ?? 0), groups];
      return aten("convolution.default", [x, weight, bias, stride, pads, dilation, ...more]);
    });
  };
}

/** Convolves [batch, in, length] with a weight of [out, in / groups, kernel]. */
export const conv1d = convolution("conv1d", 1, false);

/** Convolves [batch, in, height, width] with a weight of [out, in / groups, height, width]. */
export const conv2d = convolution("conv2d", 2, false);

/** The transpose of `conv2d`, with a weight of [in, out / groups, height, width]. */
export const convTranspose2d: Convolution<ConvTransposeOptions> = convolution(
  "convTranspose2d",
  2,
  true,
);
