import { broadcastPosition, lineOf, type NamedArguments, reshaped, type Sums } from "./sums";

/** The names of each op's left factor, right factor and bias. */
const OPERANDS: Record<string, readonly string[] | undefined> = {
  mm: ["self", "mat2"],
  bmm: ["self", "mat2"],
  mv: ["self", "vec"],
  dot: ["self", "other"],
  matmul: ["self", "other"],
  addmm: ["mat1", "mat2", "self"],
  baddbmm: ["mat1", "mat2", "self"],
  addmv: ["mat", "vec", "self"],
  linear: ["input", "weight", "bias"],
};

export function productSums(args: NamedArguments): Sums | null {
  const names = OPERANDS[args.kind];
  if (!names) return null;
  const [first, second] = names.slice(0, 2).map((name) => args.operand(name));
  const [alpha, beta] = [args.number("alpha", 1), args.number("beta", 1)];
  const hasBias = args.has(names[2]) && beta !== 0;
  const bias = hasBias ? args.operand(names[2]) : null;
  if (!first || !second || (hasBias && !bias)) return null;

  const length = first.shape[first.shape.length - 1];
  const [hasRows, hasColumns] = [first, second].map(({ shape }) => shape.length > 1);
  const isTransposed = args.kind === "linear" && hasColumns;
  const left = hasRows ? first : reshaped(first, [1, length]);
  const right = hasColumns ? second : reshaped(second, [length, 1]);
  const step = isTransposed ? 1 : right.shape[right.shape.length - 1];
  return {
    dtype: first.dtype,
    isProduct: true,
    length,
    termsAt(at) {
      const batch = [...at];
      const column = hasColumns ? (batch.pop() ?? 0) : 0;
      const row = hasRows ? (batch.pop() ?? 0) : 0;
      const corner = isTransposed ? [column, 0] : [0, column];
      return {
        left: lineOf(left, broadcastPosition(left, [...batch, row, 0]), 1, length),
        right: lineOf(right, broadcastPosition(right, [...batch, ...corner]), step, length),
      };
    },
    biasAt: bias ? (at) => beta * bias.values[broadcastPosition(bias, at)] : undefined,
    finish: alpha === 1 ? undefined : (total) => alpha * total,
  };
}
