/** Draws from splittable keys. These are Nx's functions, so their names are not ATen's. */
import { type Dtype, dtypes, isFloat } from "../../../kernels/dtype";
import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { checkedSpan, offsetBy, wholeNumber } from "../../random/integers";
import { drawnDtype, layoutOfSize } from "../../random/filling";
import { hostWords } from "../../random/philox";
import { keyBits, keyWords, threefry } from "../../random/threefry";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { formatShape, narrow } from "../lowering/views";
import { dtype, float, int, ints, tensor } from "../parameters";
import type { Tensor } from "../tensor";
import { inverseErf } from "../lowering/inverse-erf";

const FRACTION_BITS: Partial<Record<Dtype, number>> = {
  bfloat16: 7,
  float16: 10,
  float32: 23,
  float64: 52,
};

const widthOf = (name: Dtype) => 8 * dtypes[name].bytes;
const fractionBits = (name: Dtype) => FRACTION_BITS[drawnDtype(name)]!;

function checkedKey(key: Tensor, p: Builder): View {
  if (key.dtype === "uint32" && key.shape.length === 1 && key.shape[0] === 2) return p.load(key);
  throw new Misuse(
    `a key is uint32 [2], not ${key.dtype} ${formatShape(key.shape)}: make one with threefry.key`,
  );
}

/** Each step is rounded to the dtype, as in Nx. */
function uniformOver(key: Tensor, low: number, high: number, size: number[], p: Builder): View {
  const [width, fraction] = [widthOf(p.dtype), fractionBits(p.dtype)];
  const stored = (x: View | number) => p.convert(x, p.dtype);
  const bits = keyBits(checkedKey(key, p), elementCount(layoutOfSize(size).shape), width, p);
  const unit = p.mul(p.toFloat(p.shr(bits, width - fraction)), 2 ** -fraction);
  const scaled = stored(p.mul(unit, stored(p.sub(stored(high), stored(low)))));
  return p.reshape(stored(p.add(scaled, stored(low))), size);
}

export const split = defineOp({
  name: "threefry.split.default",
  args: { key: tensor, parts: int },
  dtype: () => "uint32",
  lower({ key, parts }, p) {
    if (parts < 1) throw new Misuse(`parts must be at least 1, not ${parts}`);
    return p.reshape(keyWords(checkedKey(key, p), 2 * parts, p), [parts, 2]);
  },
});

export const foldIn = defineOp({
  name: "threefry.fold_in.default",
  args: { key: tensor, data: wholeNumber },
  dtype: () => "uint32",
  lower({ key, data }, p) {
    const word = (bits: bigint) => hostWords([Number(BigInt.asUintN(32, bits))], p);
    return threefry(checkedKey(key, p), word(data >> 32n), word(data), p);
  },
});

export const uniform = defineOp({
  name: "threefry.uniform.default",
  args: { key: tensor, low: float, high: float, size: ints, dtype },
  dtype: (args) => args.dtype,
  lower({ key, low, high, size }, p) {
    if (!(low <= high)) throw new Misuse(`low (${low}) must not be greater than high (${high})`);
    return uniformOver(key, low, high, size, p);
  },
});

export const normal = defineOp({
  name: "threefry.normal.default",
  args: { key: tensor, mean: float, std: float, size: ints, dtype },
  dtype: (args) => args.dtype,
  lower({ key, mean, std, size }, p) {
    if (!(std >= 0)) throw new Misuse(`std must be zero or more, not ${std}`);
    const stored = (x: View | number) => p.convert(x, p.dtype);
    const aboveMinusOne = -1 + 2 ** -(fractionBits(p.dtype) + 1);
    const inverse = inverseErf(uniformOver(key, aboveMinusOne, 1, size, p), p);
    const standard = stored(p.mul(stored(inverse), stored(Math.SQRT2)));
    return p.add(stored(p.mul(standard, stored(std))), stored(mean));
  },
});

export const randint = defineOp({
  name: "threefry.randint.default",
  args: { key: tensor, low: wholeNumber, high: wholeNumber, size: ints, dtype },
  dtype: (args) => args.dtype,
  lower({ key, low, high, size }, p) {
    if (isFloat(p.dtype) || p.dtype === "bool") {
      throw new Misuse(`it cannot draw ${p.dtype}: use an integer dtype`);
    }
    const width = widthOf(p.dtype);
    const span = checkedSpan(low, high, p.dtype);
    const count = elementCount(layoutOfSize(size).shape);
    const bits = p.rem(p.cast(keyBits(checkedKey(key, p), 2 * count, width, p), "uint64"), span);
    // Two draws stand for one of twice the width, which has less bias. Nx lets the square wrap.
    const root = 2n ** BigInt(width / 2) % span;
    const weight = BigInt.asUintN(64, root * root) % span;
    const joined = p.add(p.mul(narrow(bits, 0, 0, count), weight), narrow(bits, 0, count, count));
    return p.reshape(offsetBy(p.rem(joined, span), low, p), size);
  },
});
