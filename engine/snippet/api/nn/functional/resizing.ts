import { aten } from "../../../runtime/dispatch";
import { handleOf } from "../../../runtime/handles";
import { bind, checkedShape } from "../../../runtime/options";
import type { Tensor } from "../../tensor";
import { oneOf, perDimension, type Sizes } from "./arguments";

export interface PadOptions {
  mode?: "constant" | "reflect" | "replicate" | "circular";
  /** For "constant", the default mode. 0 by default. */
  value?: number;
}

function wrapped(input: Tensor, amounts: readonly number[]): Tensor {
  let result = input;
  for (let i = 0; i < amounts.length; i += 2) {
    const dim = -1 - i / 2;
    const [before, after] = amounts.slice(i);
    const end = result.narrow(dim, (result.shape.at(dim) ?? 0) - before, before);
    result = aten("cat.default", [[end, result, result.narrow(dim, 0, after)], dim]);
  }
  return result;
}

/** `amounts` holds a pair, before and after, for each dimension from the last one backwards. */
export function pad(input: Tensor, amounts: readonly number[], options?: PadOptions): Tensor {
  const { mode = "constant", value = 0 } = bind<PadOptions>("pad", [options], ["mode"], ["value"]);
  oneOf("pad: mode", mode, ["constant", "reflect", "replicate", "circular"]);
  const rank = checkedShape("pad", amounts).length / 2;
  if (mode === "constant") return aten("constant_pad_nd.default", [input, amounts, value]);
  if (rank !== 1 && rank !== 2) throw new RangeError(`pad: mode "${mode}" takes 2 or 4 amounts.`);
  if (mode === "circular") return wrapped(input, amounts);
  const op = mode === "reflect" ? "reflection" : "replication";
  return aten(`${op}_pad${rank}d.default`, [input, amounts]);
}

export interface InterpolateOptions {
  /** The result's spatial size. Give this or `scaleFactor`. */
  size?: Sizes;
  scaleFactor?: Sizes;
  /** "nearest" by default. "linear" is for 3-d inputs, and "bilinear" for 4-d ones. */
  mode?: "nearest" | "linear" | "bilinear";
  /** Lines up the centres of the corner elements, not their outer edges. */
  alignCorners?: boolean;
}

/** Resamples [batch, channels, length] or [batch, channels, height, width]. */
export function interpolate(input: Tensor, options: InterpolateOptions): Tensor {
  const keywords = ["scaleFactor", "mode", "alignCorners"] as const;
  const given = bind<InterpolateOptions>("interpolate", [options], ["size"], keywords);
  const spatial = handleOf(input).shape.slice(2);
  const rank = spatial.length;
  if (rank !== 1 && rank !== 2) throw new RangeError("interpolate takes a 3-d or 4-d tensor.");
  const smooth = rank === 1 ? "linear" : "bilinear";
  const mode = oneOf("interpolate: mode", given.mode ?? "nearest", ["nearest", smooth]);
  if ((given.size === undefined) === (given.scaleFactor === undefined)) {
    throw new TypeError("interpolate takes either size or scaleFactor.");
  }
  const scales =
    given.scaleFactor === undefined ? [] : perDimension("scaleFactor", given.scaleFactor, rank);
  const scaled = scales.map((scale, dim) => Math.floor(spatial[dim] * scale));
  const size = perDimension("interpolate: size", given.size ?? scaled, rank);
  const corners = mode === "nearest" ? [] : [given.alignCorners ?? false];
  return aten(`upsample_${mode}${rank}d.default`, [input, size, ...corners, ...scales]);
}
