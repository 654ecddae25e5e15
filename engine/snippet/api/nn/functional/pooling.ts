import { aten } from "../../../runtime/dispatch";
import { bind } from "../../../runtime/options";
import type { Tensor } from "../../tensor";
import { batched, perDimension, type Sizes } from "./arguments";

interface WindowOptions {
  /** By default, the kernel's size. */
  stride?: Sizes;
  padding?: Sizes;
  /** Keeps a last window that sticks out of the input. */
  ceilMode?: boolean;
}

export interface MaxPoolOptions extends WindowOptions {
  dilation?: Sizes;
}

export interface AvgPoolOptions extends WindowOptions {
  /** Counts the padding in each mean. On by default. */
  countIncludePad?: boolean;
}

type Pool<Options> = (input: Tensor, kernelSize: Sizes, options?: Options) => Tensor;

/** A pool along a line is one over an image of one row. */
function overImages(name: string, input: Tensor, rank: number, body: (images: Tensor) => Tensor) {
  return batched(name, input, rank, (x) =>
    rank === 2 ? body(x) : body(x.unsqueeze(-2)).squeeze(-2),
  );
}

function pair(name: string, sizes: Sizes, rank: number, forRow: number): number[] {
  return [forRow, ...perDimension(name, sizes, rank)].slice(-2);
}

function pool(kind: "max" | "avg", rank: number): Pool<MaxPoolOptions & AvgPoolOptions> {
  const name = `${kind}Pool${rank}d`;
  const own = kind === "max" ? "dilation" : "countIncludePad";
  return (input, kernelSize, options) => {
    const given = bind<MaxPoolOptions & AvgPoolOptions>(
      name,
      [options],
      ["stride"],
      ["padding", "ceilMode", own],
    );
    const { stride = kernelSize, padding = 0, dilation = 1, ceilMode = false } = given;
    const window = [
      pair(`${name}: kernelSize`, kernelSize, rank, 1),
      pair(`${name}: stride`, stride, rank, 1),
      pair(`${name}: padding`, padding, rank, 0),
    ];
    const steps = pair(`${name}: dilation`, dilation, rank, 1);
    return overImages(name, input, rank, (x) =>
      kind === "max"
        ? aten("max_pool2d_with_indices.default", [x, ...window, steps, ceilMode])
        : aten("avg_pool2d.default", [x, ...window, ceilMode, given.countIncludePad ?? true]),
    );
  };
}

function adaptivePool(rank: number): (input: Tensor, outputSize: Sizes) => Tensor {
  const name = `adaptiveAvgPool${rank}d`;
  return (input, outputSize) => {
    const size = pair(`${name}: outputSize`, outputSize, rank, 1);
    return overImages(name, input, rank, (x) =>
      size.every((length) => length === 1)
        ? x.mean([-1, -2], true)
        : aten("_adaptive_avg_pool2d.default", [x, size]),
    );
  };
}

/** The largest element of each window along the last dimension. */
export const maxPool1d: Pool<MaxPoolOptions> = pool("max", 1);

/** The largest element of each window over the last two dimensions. */
export const maxPool2d: Pool<MaxPoolOptions> = pool("max", 2);

/** The mean of each window along the last dimension. */
export const avgPool1d: Pool<AvgPoolOptions> = pool("avg", 1);

/** The mean of each window over the last two dimensions. */
export const avgPool2d: Pool<AvgPoolOptions> = pool("avg", 2);

/** Means that bring the last dimension to `outputSize`. */
export const adaptiveAvgPool1d = adaptivePool(1);

/** Means that bring the last two dimensions to `outputSize`. */
export const adaptiveAvgPool2d = adaptivePool(2);
