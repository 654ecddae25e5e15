/** Which sizes of a call's tensors had to agree and do not. Other shapes can be tried too. */
import type { Argument } from "../../trace/events";
import type { Failure } from "./failure";

export type Shape = readonly number[];

export interface Side {
  /** Its position among the call's operands. */
  readonly operand: number;
  /** Null where the number of dimensions is wrong. */
  readonly dim: number | null;
}

/** For a layer, the input comes first and the weight second. */
export type Clash = readonly [Side, Side];

type Demand = (shapes: readonly Shape[], args: readonly Argument[]) => Clash | null;

/** Negative dimensions count from the end. */
function sizesClash(shapes: readonly Shape[], ...sides: [number, number][]): Clash | null {
  const [left, right] = sides.map(([operand, dim]) => {
    const { length } = shapes[operand];
    const from = dim < 0 ? dim + length : dim;
    return { operand, dim: from >= 0 && from < length ? from : null };
  });
  if (left.dim === null || right.dim === null) return ranksClash(left.operand, right.operand);
  const agree = shapes[left.operand][left.dim] === shapes[right.operand][right.dim];
  return agree ? null : [left, right];
}

function ranksClash(left: number, right: number): Clash {
  return [
    { operand: left, dim: null },
    { operand: right, dim: null },
  ];
}

function firstOf(clashes: (Clash | null)[]): Clash | null {
  return clashes.find((clash) => clash !== null) ?? null;
}

const product: Demand = (shapes) => {
  const [left, right] = [shapes.length - 2, shapes.length - 1];
  const inner = sizesClash(shapes, [left, -1], [right, shapes[right].length === 1 ? 0 : -2]);
  const areBatches = [left, right].every(
    (side) => shapes[side].length === 3 && shapes[side][0] > 1,
  );
  return inner ?? (areBatches ? sizesClash(shapes, [left, 0], [right, 0]) : null);
};

const convolution: Demand = (shapes, args) => {
  const [input, weight] = shapes;
  const [isTransposed, groups] = [args[6] === true, Number(args[8] ?? 1)];
  if (input.length !== weight.length) return ranksClash(0, 1);
  if (!isTransposed && input[1] === weight[1] * groups) return null;
  return sizesClash(shapes, [0, 1], [1, isTransposed ? 0 : 1]);
};

const classLoss: Demand = (shapes) => {
  const [input, target] = shapes;
  if (input.length === 1 && target.length === 0) return null;
  if (target.length !== input.length - 1) return ranksClash(0, 1);
  return firstOf(target.map((_, dim) => sizesClash(shapes, [0, dim && dim + 1], [1, dim])));
};

function alike(shapes: readonly Shape[], freeDim?: number): Clash | null {
  const [first] = shapes;
  const free = freeDim !== undefined && freeDim < 0 ? freeDim + first.length : freeDim;
  const clashes = shapes.flatMap((shape, i) => {
    if (shape.length !== first.length) return [ranksClash(0, i)];
    return shape.map((_, dim) => (dim === free ? null : sizesClash(shapes, [0, dim], [i, dim])));
  });
  return firstOf(clashes);
}

function broadcast(shapes: readonly Shape[]): Clash | null {
  const pairs = shapes.flatMap((_, right) =>
    shapes.slice(0, right).map((__, left) => [left, right]),
  );
  const clashes = pairs.flatMap(([left, right]) =>
    shapes[left].map((_, i) => {
      const sizes = [left, right].map((side) => shapes[side].at(-1 - i) ?? 1);
      return sizes.includes(1) ? null : sizesClash(shapes, [left, -1 - i], [right, -1 - i]);
    }),
  );
  return firstOf(clashes);
}

const demands: [callees: RegExp, Demand][] = [
  [/^(b?mm|matmul|mv|dot|addmm|baddbmm|addmv)$/, product],
  [/^linear$/, (shapes) => sizesClash(shapes, [0, -1], [1, -1])],
  [
    /^(lstm|gru|rnn)(cell)?$|^multiheadattention$/,
    (shapes) => sizesClash(shapes, [0, -1], [shapes.length - 1, -1]),
  ],
  [/^conv(olution|\dd)$/, convolution],
  [/(layer|rms)_?norm$/, (shapes) => sizesClash(shapes, [0, -1], [1, -1])],
  [/(batch|group|instance)_?norm/, (shapes) => sizesClash(shapes, [0, 1], [1, 0])],
  [/^(nll_?loss|cross_?entropy)/, classLoss],
  [/^(bce|binary_cross_entropy)/, (shapes) => alike(shapes.slice(0, 2))],
  [/^stack$/, (shapes) => alike(shapes)],
  [/^cat$/, (shapes, args) => alike(shapes, Number(args[1] ?? 0))],
];

/** Null where these shapes would do, as far as is known. */
export function clashOf({ callee, op, message }: Failure, shapes: readonly Shape[]): Clash | null {
  if (shapes.length < 2) return null;
  if (/must match the (existing )?size|broadcast/.test(message) && !/mm$|matmul/.test(callee)) {
    return broadcast(shapes);
  }
  const demand = demands.find(([callees]) => callees.test(callee.toLowerCase()))?.[1];
  return demand?.(shapes, op?.args ?? []) ?? null;
}
