/** Copies with the elements repeated, moved or zeroed. */
import { aten } from "../../runtime/dispatch";
import { handleOf, isTensor } from "../../runtime/handles";
import { bind, checkedShape, wrappedDim } from "../../runtime/options";
import { refuse } from "../../runtime/refusal";
import { atenOut } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { Dims, OutOptions, Shape } from "../types";

/** The tensor tiled this many times along each dimension. */
export const repeat = (input: Tensor, repeats: Shape): Tensor =>
  aten("repeat.default", [input, checkedShape("repeat", repeats)]);

/** `repeat`, where leading counts of 1 may be left out. */
export function tile(input: Tensor, repeats: Shape): Tensor {
  const kept = handleOf(input).shape.slice(checkedShape("tile", repeats).length);
  return repeat(input, [...kept.map(() => 1), ...repeats]);
}

/** Repeats each element in its place, along `dim` or in the flattened tensor. */
export function repeatInterleave(
  input: Tensor,
  repeats: number | Tensor,
  dim?: number | { dim?: number },
): Tensor {
  const given = bind<{ dim?: number }>("repeatInterleave", [dim], ["dim"]).dim;
  const source = given === undefined ? input.flatten() : input;
  const { shape } = handleOf(source);
  const along = wrappedDim("repeatInterleave", given ?? 0, shape.length);
  if (isTensor(repeats)) {
    if (repeats.dim() > 1 || ![1, shape[along]].includes(repeats.numel())) {
      const problem = `repeats must be one count, or ${shape[along]} in one dimension`;
      refuse("repeat_interleave.self_Tensor", problem, { input, repeats });
    }
    const counts = repeats.numel() === 1 ? repeats.reshape([1]).expand([shape[along]]) : repeats;
    return source.indexSelect(along, aten("repeat_interleave.Tensor", [counts]));
  }
  if (!Number.isInteger(repeats) || repeats < 0) {
    throw new RangeError(`repeatInterleave: repeats must be 0 or more, not ${repeats}.`);
  }
  const spread = source.unsqueeze(along + 1).expand(shape.toSpliced(along + 1, 0, repeats));
  const copy = aten("clone.default", [spread], { memory_format: "contiguous_format" });
  return copy.flatten(along, along + 1);
}

/** The elements in reverse order along `dims`. */
export const flip = (input: Tensor, dims: Dims | { dims: Dims }): Tensor =>
  aten("flip.default", [input, [bind<{ dims: Dims }>("flip", [dims], ["dims"]).dims].flat()]);

type RollOptions = { shifts?: Dims; dims?: Dims };

/** Shifts the elements along `dims`, or in the flattened tensor. What falls off comes round. */
export function roll(input: Tensor, shifts: Dims | RollOptions, dims?: Dims | RollOptions): Tensor {
  const given = bind<RollOptions>("roll", [shifts, dims], ["shifts", "dims"]);
  return aten("roll.default", [input, [given.shifts].flat(), [given.dims ?? []].flat()]);
}

type TriangleOptions = { diagonal?: number } & OutOptions;
type TriangleArguments = [diagonal?: number | TriangleOptions, options?: TriangleOptions];

function triangle(op: string, input: Tensor, rest: TriangleArguments): Tensor {
  const keywords = op.endsWith("_") ? [] : (["out"] as const);
  const { diagonal = 0, out } = bind<TriangleOptions>(op, rest, ["diagonal"], keywords);
  return atenOut(`${op}.default`, [input, diagonal], { out });
}

/** Zeros above the diagonal. A positive `diagonal` keeps that many more. */
export const tril = (input: Tensor, ...rest: TriangleArguments): Tensor =>
  triangle("tril", input, rest);

/** `tril` in place. */
export const tril_ = (input: Tensor, diagonal?: number | { diagonal?: number }): Tensor =>
  triangle("tril_", input, [diagonal]);

/** Zeros below the diagonal. A positive `diagonal` zeroes that many more. */
export const triu = (input: Tensor, ...rest: TriangleArguments): Tensor =>
  triangle("triu", input, rest);

/** `triu` in place. */
export const triu_ = (input: Tensor, diagonal?: number | { diagonal?: number }): Tensor =>
  triangle("triu_", input, [diagonal]);

/** The matrix with a vector on its diagonal, or the diagonal of a matrix. */
export function diag(input: Tensor, diagonal?: number | { diagonal?: number }): Tensor {
  const offset = bind<{ diagonal?: number }>("diag", [diagonal], ["diagonal"]).diagonal ?? 0;
  const rank = handleOf(input).shape.length;
  if (rank === 1) return aten("diag_embed.default", [input, offset]);
  if (rank === 2) return input.diagonal(offset).clone();
  return refuse("diag.default", "it takes a vector or a matrix: use diagonal", { input });
}

/** Matrices with the last dimension on their diagonals. */
export const diagEmbed = (input: Tensor, offset?: number | { offset?: number }): Tensor =>
  aten("diag_embed.default", [
    input,
    bind<{ offset?: number }>("diagEmbed", [offset], ["offset"]).offset ?? 0,
  ]);

/** A copy with `src` in place of `select(dim, index)`. */
export const selectScatter = (input: Tensor, src: Tensor, dim: number, index: number): Tensor =>
  aten("select_scatter.default", [input, src, dim, index]);

type Slice = { dim?: number; start?: number; end?: number; step?: number };

/** A copy with `src` in place of the part from `start` to `end` along `dim`. */
export function sliceScatter(
  input: Tensor,
  src: Tensor,
  ...rest: [
    dim?: number | Slice,
    start?: number | Slice,
    end?: number | Slice,
    step?: number | Slice,
  ]
): Tensor {
  const {
    dim = 0,
    start,
    end,
    step = 1,
  } = bind<Slice>("sliceScatter", rest, ["dim", "start", "end", "step"]);
  return aten("slice_scatter.default", [input, src, dim, start, end, step]);
}
