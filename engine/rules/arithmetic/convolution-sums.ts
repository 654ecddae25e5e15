import { coordinatesOf, elementCount, positionOf, type Shape } from "../../../kernels/layout";
import { type NamedArguments, type Operand, reshaped, type Sums, type Terms } from "./sums";

type Coordinates = readonly number[];

/** Padding, and a place between two strides, count as 0. */
function elementOf({ values, shape, strides }: Operand, at: Coordinates): number {
  const exists = at.every(
    (index, dim) => Number.isInteger(index) && index >= 0 && index < shape[dim],
  );
  return exists ? values[positionOf({ shape, strides, offset: 0 }, at)] : 0;
}

function termsOver(shape: Shape, factorsAt: (index: number[]) => [number, number]): Terms {
  const left = new Float64Array(elementCount(shape));
  const right = new Float64Array(left.length);
  const index = coordinatesOf(shape, 0);
  for (let i = 0; i < left.length; i++) {
    [left[i], right[i]] = factorsAt(index);
    for (let dim = shape.length - 1; dim >= 0 && ++index[dim] === shape[dim]; dim--) index[dim] = 0;
  }
  return { left, right };
}

/** As in the op's lowering, three products between an image, its features and the weight. */
function productsOf(args: NamedArguments, weight: Operand) {
  const [featureCount, groupChannels, ...kernel] = weight.shape;
  const groupFeatures = featureCount / args.number("groups", 1);
  const perDimension = (name: string, fallback: number) => {
    const given = args.numbers(name);
    return kernel.map((_, dim) => given.at(dim) ?? given.at(0) ?? fallback);
  };
  const stride = perDimension("stride", 1);
  const padding = perDimension("padding", 0);
  const dilation = perDimension("dilation", 1);
  const inImage = (place: Coordinates, tap: Coordinates) =>
    place.map((index, dim) => index * stride[dim] - padding[dim] + tap[dim] * dilation[dim]);
  const inFeatures = (place: Coordinates, tap: Coordinates) =>
    place.map((index, dim) => (index + padding[dim] - tap[dim] * dilation[dim]) / stride[dim]);
  const firstChannel = (feature: number) => Math.floor(feature / groupFeatures) * groupChannels;
  const sumsOver = (
    shape: Shape,
    factors: (at: Coordinates, index: number[]) => [number, number],
  ) => ({
    dtype: weight.dtype,
    isProduct: true,
    length: elementCount(shape),
    termsAt: (at: Coordinates) => termsOver(shape, (index) => factors(at, index)),
  });

  return {
    toFeatures: (image: Operand): Sums =>
      sumsOver([groupChannels, ...kernel], ([item, feature, ...place], [channel, ...tap]) => [
        elementOf(image, [item, firstChannel(feature) + channel, ...inImage(place, tap)]),
        elementOf(weight, [feature, channel, ...tap]),
      ]),
    toImage: (features: Operand): Sums =>
      sumsOver([groupFeatures, ...kernel], ([item, channel, ...place], [member, ...tap]) => {
        const feature = Math.floor(channel / groupChannels) * groupFeatures + member;
        return [
          elementOf(features, [item, feature, ...inFeatures(place, tap)]),
          elementOf(weight, [feature, channel % groupChannels, ...tap]),
        ];
      }),
    toWeight: (image: Operand, features: Operand): Sums =>
      sumsOver(features.shape.toSpliced(1, 1), ([feature, channel, ...tap], [item, ...place]) => [
        elementOf(image, [item, firstChannel(feature) + channel, ...inImage(place, tap)]),
        elementOf(features, [item, feature, ...place]),
      ]),
  };
}

/** `output` is the result's place among what the op returns. */
export function convolutionSums(args: NamedArguments, output: number): Sums | null {
  if (!/^(conv\dd|(cudnn_)?convolution(_backward)?)$/.test(args.kind)) return null;
  const input = args.operand(args.has("self") ? "self" : "input");
  const weight = args.operand("weight");
  if (!input || !weight) return null;
  const isTransposed = args.number("transposed", 0) === 1;
  const { toFeatures, toImage, toWeight } = productsOf(args, weight);
  if (args.kind === "convolution_backward") {
    const gradient = args.operand("grad_output");
    if (!gradient || output > 1) return null;
    if (output === 0) return (isTransposed ? toFeatures : toImage)(gradient);
    return isTransposed ? toWeight(gradient, input) : toWeight(input, gradient);
  }
  const bias = args.operand("bias");
  if (args.has("bias") && !bias) return null;
  const noBatch = input.shape.length < weight.shape.length ? [0] : [];
  const batch = reshaped(input, [...noBatch.map(() => 1), ...input.shape]);
  const sums = (isTransposed ? toImage : toFeatures)(batch);
  return {
    ...sums,
    termsAt: (at) => sums.termsAt([...noBatch, ...at]),
    biasAt: bias ? (at) => bias.values[at[1 - noBatch.length]] : undefined,
  };
}
