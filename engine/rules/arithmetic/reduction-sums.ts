import { elementCount, forEachRow, positionOf } from "../../../kernels/layout";
import { lineOf, type NamedArguments, type Operand, type Sums } from "./sums";

/** The elements along `dims`, from the buffer position `offset` on. */
function elementsOver({ values, shape, strides }: Operand, dims: number[], offset: number) {
  const block = { shape: dims.map((dim) => shape[dim]), strides: dims.map((dim) => strides[dim]) };
  const elements = new Float64Array(elementCount(block.shape));
  let filled = 0;
  forEachRow([{ ...block, offset }], ([start], [step], length) => {
    for (let i = 0; i < length; i++) elements[filled++] = values[start + i * step];
  });
  return elements;
}

function scanSums(self: Operand, dim: number): Sums {
  const { dtype, shape, strides } = self;
  return {
    dtype,
    isProduct: false,
    length: shape[dim],
    termsAt(at) {
      const start = positionOf({ shape, strides, offset: 0 }, at.with(dim, 0));
      return { left: lineOf(self, start, strides[dim], at[dim] + 1), right: null };
    },
  };
}

export function reductionSums(args: NamedArguments): Sums | null {
  const isNorm = /^(linalg_vector_)?norm$/.test(args.kind);
  if (!isNorm && !/^(sum|mean|cumsum)$/.test(args.kind)) return null;
  if (args.number(args.kind === "norm" ? "p" : "ord", 2) !== 2) return null;
  const self = args.operand("self");
  if (!self || self.shape.length === 0) return null;
  const all = [...self.shape.keys()];
  const named = args.numbers("dim").map((dim) => (dim + all.length) % all.length);
  if (args.kind === "cumsum") return scanSums(self, named[0]);

  const dims = all.filter((dim) => named.length === 0 || named.includes(dim));
  const kept = all.filter((dim) => !dims.includes(dim));
  const length = elementCount(dims.map((dim) => self.shape[dim]));
  const average = args.kind === "mean" ? (total: number) => total / length : undefined;
  return {
    dtype: self.dtype,
    isProduct: false,
    length,
    termsAt(at) {
      const place = at.length === all.length ? kept.map((dim) => at[dim]) : at;
      const offset = kept.reduce((sum, dim, i) => sum + place[i] * self.strides[dim], 0);
      const left = elementsOver(self, dims, offset);
      return { left, right: isNorm ? left : null };
    },
    finish: isNorm ? Math.sqrt : average,
  };
}
