import { aten } from "../../runtime/dispatch";
import { drawingFrom } from "../../runtime/drawing";
import { bind } from "../../runtime/options";
import type { Tensor } from "../tensor";
import type { GeneratorOptions, MultinomialOptions } from "../types";

/** Ones and zeros: each element of `input` is the probability of a one. */
export function bernoulli(input: Tensor, options?: GeneratorOptions): Tensor {
  const { generator } = bind<GeneratorOptions>("bernoulli", [options], [], ["generator"]);
  return drawingFrom(generator, () => aten("bernoulli.default", [input]));
}

/** Picks `numSamples` indices from each row of weights, by default each at most once. */
export function multinomial(
  input: Tensor,
  numSamples: number,
  ...rest: [replacement?: boolean | MultinomialOptions, options?: GeneratorOptions]
): Tensor {
  const given = bind<MultinomialOptions>("multinomial", rest, ["replacement"], ["generator"]);
  const args = [input, numSamples, given.replacement ?? false];
  return drawingFrom(given.generator, () => aten("multinomial.default", args));
}
