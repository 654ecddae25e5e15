import type { Dtype } from "../../../kernels/dtype";
import { elementCount, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import { plusBias } from "../lowering/products";
import type { Primitives } from "../lowering/builder";
import { wanted } from "../lowering/output-mask";
import { allDims, formatShape, moveDim, squeeze, transpose, unsqueeze } from "../lowering/views";
import {
  foldWindows,
  perDimension,
  reachOf,
  type Sliding,
  slidingOf,
  windowCounts,
  windowsOf,
} from "../lowering/windows";
import {
  type Arguments,
  bool,
  ignored,
  int,
  ints,
  list,
  optional,
  tensor,
  withDefault,
} from "../parameters";
import { selfDtype, sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";

const settings = {
  stride: ints,
  padding: ints,
  dilation: ints,
  transposed: bool,
  output_padding: ints,
  groups: int,
};

const operands = { input: tensor, weight: tensor, bias: optional(tensor) };

type Settings = Arguments<typeof settings>;

/**
 * A convolution slides windows over an image to give features. A transposed one goes the other
 * way, so these three products serve both kinds, forward and backward.
 */
function productsOf(weight: View, given: Settings, p: Primitives) {
  const { groups } = given;
  const [featureCount, groupChannels, ...kernel] = weight.shape;
  const sliding = slidingOf({ ...given, kernel }, kernel.length);
  const windowSize = groupChannels * elementCount(kernel);
  const filters = p.reshape(weight, [groups, featureCount / groups, windowSize]);

  function columnsOf(image: View, counts: Shape): View {
    const shape = [groups, windowSize, image.shape[0] * elementCount(counts)];
    return p.reshape(windowsOf(image, sliding, counts, p), shape);
  }

  function grouped(features: View): View {
    const places = elementCount(features.shape.toSpliced(1, 1));
    return p.reshape(transpose(features, 0, 1), [groups, featureCount / groups, places]);
  }

  return {
    sliding,
    toFeatures(image: View, counts: Shape): View {
      const features = p.matmul(filters, columnsOf(image, counts));
      return transpose(p.reshape(features, [featureCount, image.shape[0], ...counts]), 0, 1);
    },
    toImage(features: View, sizes: Shape): View {
      const [batch, , ...counts] = features.shape;
      const columns = p.matmul(transpose(filters, 1, 2), grouped(features));
      return foldWindows(columns, [batch, groups * groupChannels, ...sizes], sliding, counts, p);
    },
    toWeight(image: View, features: View): View {
      const columns = columnsOf(image, features.shape.slice(2));
      return p.reshape(p.matmulTransposed(grouped(features), columns), weight.shape);
    },
  };
}

function checkShapes(
  { input, weight, bias }: Operands<View>,
  { groups, transposed }: Settings,
): void {
  const [given, filters] = [input.shape, weight.shape].map(formatShape);
  if (weight.shape.length < 3 || input.shape.length !== weight.shape.length) {
    throw new Misuse(
      `the input ${given} and the weight ${filters} must have the same rank, at least 3: ` +
        `pass the input as [batch, channels, …]`,
    );
  }
  if (groups < 1 || weight.shape[0] % groups !== 0) {
    throw new Misuse(
      `groups is ${groups}: pass a divisor of the weight's ${weight.shape[0]} filters`,
    );
  }
  const channels = [weight.shape[1] * groups, weight.shape[0]];
  const [takes, gives] = transposed ? channels.toReversed() : channels;
  if (input.shape[1] !== takes) {
    throw new Misuse(
      `the weight ${filters} takes ${takes} channels, but the input ${given} has ` +
        `${input.shape[1]}: channels go in dimension 1`,
    );
  }
  if (bias && (bias.shape.length !== 1 || bias.shape[0] !== gives)) {
    throw new Misuse(`the bias is ${formatShape(bias.shape)}: pass one of [${gives}]`);
  }
}

function transposedSizes(counts: Shape, sliding: Sliding, outputPadding: number[]): number[] {
  const extra = perDimension("output_padding", outputPadding, counts.length, 0);
  const sizes = counts.map(
    (count, dim) => reachOf(sliding, dim, count) - 2 * sliding.padding[dim] + extra[dim],
  );
  if (sizes.every((size) => size > 0)) return sizes;
  throw new Misuse(`the output would have the size ${formatShape(sizes)}: use less padding`);
}

interface Operands<T = Tensor> {
  input: T;
  weight: T;
  bias: T | null;
}

function convolve(args: Operands<View> & Settings, p: Primitives): View {
  checkShapes(args, args);
  const { input, weight, bias } = args;
  const { sliding, toFeatures, toImage } = productsOf(weight, args, p);
  const sizes = input.shape.slice(2);
  const output = args.transposed
    ? toImage(input, transposedSizes(sizes, sliding, args.output_padding))
    : toFeatures(input, windowCounts(sizes, sliding));
  return bias
    ? plusBias(output, p.reshape(bias, [bias.shape[0], ...sizes.map(() => 1)]), p)
    : output;
}

function convolutionDtype({ input, weight, bias }: Operands): Dtype {
  const dtype = sharedDtype({ input, weight, bias });
  if (dtype === "bool") throw new Misuse("bool tensors cannot be convolved: cast them first");
  return dtype;
}

export const convolution = defineOp({
  name: "aten.convolution.default",
  aliases: ["aten._convolution.default", "aten._convolution.deprecated"],
  args: {
    ...operands,
    ...settings,
    benchmark: ignored,
    deterministic: ignored,
    cudnn_enabled: ignored,
    allow_tf32: ignored,
  },
  dtype: (args) => convolutionDtype(args),
  lower: convolve,
});

const plain = { transposed: false, output_padding: [0] };

/** These arrive whole under inference mode, and may lack the batch dimension. */
export const namedConvolutions = [1, 2, 3].map((rank) =>
  defineOp({
    name: `aten.conv${rank}d.default`,
    args: {
      ...operands,
      stride: withDefault(ints, [1]),
      padding: withDefault(ints, [0]),
      dilation: withDefault(ints, [1]),
      groups: withDefault(int, 1),
    },
    dtype: (args) => convolutionDtype(args),
    lower(args, p) {
      if (args.input.shape.length !== rank + 1) return convolve({ ...args, ...plain }, p);
      return squeeze(convolve({ ...args, ...plain, input: unsqueeze(args.input, 0) }, p), [0]);
    },
  }),
);

export const cudnnConvolution = defineOp({
  name: "aten.cudnn_convolution.default",
  args: {
    self: tensor,
    weight: tensor,
    padding: ints,
    stride: ints,
    dilation: ints,
    groups: int,
    benchmark: ignored,
    deterministic: ignored,
    allow_tf32: ignored,
  },
  dtype: ({ self, weight }) => sharedDtype({ self, weight }),
  lower: (args, p) => convolve({ ...args, ...plain, input: args.self, bias: null }, p),
});

export const convolutionBackward = defineOp({
  name: "aten.convolution_backward.default",
  args: {
    grad_output: tensor,
    input: tensor,
    weight: tensor,
    bias_sizes: ignored,
    ...settings,
    output_mask: list(bool),
  },
  dtype: ({ grad_output, input, weight }) => sharedDtype({ grad_output, input, weight }),
  lower(args, p) {
    const { grad_output: grad, input, transposed } = args;
    const { toFeatures, toImage, toWeight } = productsOf(args.weight, args, p);
    const gradients = [
      (transposed ? toFeatures : toImage)(grad, input.shape.slice(2)),
      transposed ? toWeight(grad, input) : toWeight(input, grad),
      p.flatten(p.sum(grad, allDims(grad).toSpliced(1, 1))),
    ];
    return wanted(gradients, args.output_mask);
  },
});

const patches = { kernel_size: ints, dilation: ints, padding: ints, stride: ints };

/** Applies a lowering for batches to an input that may lack the batch dimension. */
function batched(x: Tensor, rank: number, lower: (batch: View) => View): View {
  if (x.shape.length === rank) return lower(x);
  if (x.shape.length === rank - 1) return squeeze(lower(unsqueeze(x, 0)), [0]);
  throw new Misuse(
    `the input is ${formatShape(x.shape)}: pass a ${rank - 1}-d or ${rank}-d tensor`,
  );
}

export const im2col = defineOp({
  name: "aten.im2col.default",
  out: ["aten.im2col.out"],
  args: { self: tensor, ...patches },
  dtype: selfDtype,
  lower: (args, p) =>
    batched(args.self, 4, (image) => {
      const sliding = slidingOf({ ...args, kernel: args.kernel_size }, 2);
      const [batch, channels, ...sizes] = image.shape;
      const counts = windowCounts(sizes, sliding);
      const shape = [channels * elementCount(sliding.kernel), batch, elementCount(counts)];
      return moveDim(p.reshape(windowsOf(image, sliding, counts, p), shape), 1, 0);
    }),
});

export const col2im = defineOp({
  name: "aten.col2im.default",
  out: ["aten.col2im.out"],
  args: { self: tensor, output_size: ints, ...patches },
  dtype: selfDtype,
  lower: (args, p) =>
    batched(args.self, 3, (columns) => {
      const sliding = slidingOf({ ...args, kernel: args.kernel_size }, 2);
      const sizes = perDimension("output_size", args.output_size, 2, 0);
      const channels = Math.floor(columns.shape[1] / elementCount(sliding.kernel));
      const shape = [columns.shape[0], channels, ...sizes];
      return foldWindows(moveDim(columns, 0, 1), shape, sliding, windowCounts(sizes, sliding), p);
    }),
});
