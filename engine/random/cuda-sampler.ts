/** PyTorch's CUDA numbers: cuRAND's transforms of Philox words, computed by the back end. */
import { decode, encode } from "../../kernels/elements";
import type { View } from "../../kernels/primitives";
import type { Primitives } from "../ops/lowering/builder";
import { drawPhilox, type Words } from "./philox";
import type { Request, Sampler } from "./sampler";
import type { PhiloxStream } from "./source";

/** In (0, 1]. The roundings are explicit so that a float64 evaluation gives the same bits. */
export function unitSingle(word: View, p: Primitives): View {
  return p.convert(p.add(p.mul(p.convert(word, "float32"), 2 ** -32), 2 ** -33), "float32");
}

/** In (0, 1], from the 53 bits of `first ^ (second << 21)`. */
function unitDouble(first: View, second: View, p: Primitives): View {
  const low = p.toFloat(p.xor(first, p.shl(second, 21)));
  const high = p.toFloat(p.shr(second, 11));
  return p.add(p.add(p.mul(high, 2 ** -21), p.mul(low, 2 ** -53)), 2 ** -54);
}

function boxMuller(units: readonly View[], p: Primitives): View[] {
  return units.map((_, i) => {
    const pair = i - (i % 2);
    const radius = p.sqrt(p.mul(p.log(units[pair]), -2));
    const angle = p.mul(units[pair + 1], 2 * Math.PI);
    return p.mul(radius, i === pair ? p.sin(angle) : p.cos(angle));
  });
}

/** `count` numbers in (0, 1]. `transform` maps those of one call to as many values. */
export function drawUnits(
  stream: PhiloxStream,
  count: number,
  isDouble: boolean,
  p: Primitives,
  transform = (units: View[]) => units,
): View {
  const unitsOf = ([a, b, c, d]: Words) =>
    isDouble
      ? [unitDouble(a, b, p), unitDouble(c, d, p)]
      : [a, b, c, d].map((word) => unitSingle(word, p));
  const perCall = isDouble ? 2 : 4;
  return drawPhilox(stream, { count, perCall }, (words) => transform(unitsOf(words)), p);
}

export function cudaSampler(stream: PhiloxStream, p: Primitives): Sampler {
  const draw = ({ count, dtype }: Request, transform?: (units: View[]) => View[]) =>
    drawUnits(stream, count, dtype === "float64", p, transform);

  return {
    uniform(request, bounds) {
      const { dtype } = request;
      const stored = (value: number) => Number(decode(dtype, encode(dtype, [value]))[0]);
      const [from, to] = [stored(bounds.from), stored(bounds.to)];
      const units = draw(request);
      const value = p.convert(p.add(p.mul(units, stored(to - from)), from), dtype);
      // cuRAND's interval is closed at the top, and PyTorch's at the bottom.
      return p.where(p.eq(value, to), from, value);
    },

    normal(request, { mean, std }) {
      const standard = draw(request, (units) => boxMuller(units, p));
      return p.add(p.mul(standard, std), mean);
    },
  };
}
