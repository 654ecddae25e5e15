/** Other causal masks that a step may have been meant to have. */
import { type Call, isTensorArgument, type TensorArgument } from "../../ops/call";
import { withContents } from "../memory/contents";
import { tensorOf } from "../precision/numbers";
import type { Change } from "./amendments";

const IS_CAUSAL = 4;
const aligned = {
  text: "a causal mask that ends at the last key",
  fix: "With cached keys, shift the mask by their number: `tril(keys - queries)`. `is_causal=True` starts at the first key, so pass that mask in its place, or none for a single query.",
};

function rowsOf(argument: Call["args"][number]): number {
  return isTensorArgument(argument) ? (argument.shape.at(-2) ?? 0) : 0;
}

function withDiagonalMoved(call: Call, by: number): Call {
  const [self, diagonal = 0n] = call.args;
  return { ...call, args: [self, BigInt(Number(diagonal) + by)] };
}

function surplusColumns({ args: [self] }: Call): number {
  return isTensorArgument(self) ? (self.shape.at(-1) ?? 0) - rowsOf(self) : 0;
}

function triangles(turns: readonly Call[]): Change[] {
  const offByOne = [1, -1].map((by) => ({
    text: `\`diagonal=${Number(turns[0].args[1] ?? 0) + by}\``,
    apply: (call: Call) => withDiagonalMoved(call, by),
  }));
  if (!turns.some((call) => surplusColumns(call) > 0)) return offByOne;
  const apply = (call: Call) => withDiagonalMoved(call, surplusColumns(call));
  return [{ ...aligned, apply }, ...offByOne];
}

function withAlignedMask(call: Call): Call {
  const [queries, keys] = call.args.slice(0, 2).map(rowsOf);
  const biases = new Float64Array(queries * keys).map((_, i) =>
    i % keys > Math.floor(i / keys) + keys - queries ? -Infinity : 0,
  );
  const like: TensorArgument = { ...(call.args[0] as TensorArgument), id: -1, heldAs: "float64" };
  const mask = withContents(like, tensorOf([queries, keys], biases));
  const args = call.args.with(IS_CAUSAL, false);
  return { ...call, args, kwargs: { ...call.kwargs, attn_mask: mask } };
}

/** `turns` are calls of one step. The first of them may fill a cache that the others use. */
export function maskChanges(name: string, turns: readonly Call[]): Change[] {
  if (/^tri[lu]_?$/.test(name)) return triangles(turns);
  const isMisaligned = ({ args }: Call) =>
    args[IS_CAUSAL] === true && rowsOf(args[0]) < rowsOf(args[1]);
  const isFused = name === "scaled_dot_product_flash_attention_for_cpu";
  return isFused && turns.some(isMisaligned) ? [{ ...aligned, apply: withAlignedMask }] : [];
}
