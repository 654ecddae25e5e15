/** Finds the elements of an integer op's result that wrapped round. */
import { type Dtype, integerRange, isFloat } from "../../../kernels/dtype";
import {
  denseTensor,
  type Element,
  encode,
  type HostTensor,
  valuesOf,
} from "../../../kernels/elements";
import type { Op, Trace } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { boundOf } from "./bounds";
import { argumentRange, bitsOf, fits, isInteger, plainName } from "./ranges";
import { unboundedResult } from "./unbounded";

/** These give a wrong answer, though one in range, when their scalar wraps to the tensor's dtype. */
const TAKES_SCALAR = /^(eq|ne|[lg][te]|floor_divide|remainder|fmod)$/;

export interface Wrap {
  readonly op: Op;
  /** The dtype that was too narrow. */
  readonly dtype: Dtype;
  /** Set where it was this scalar argument that did not fit. */
  readonly scalar: number | null;
  /** How many exact results lie above the recorded ones, and how many below. */
  readonly above: number;
  readonly below: number;
  readonly total: number;
  /** The element that is furthest off. */
  readonly worst: { position: number; recorded: Element; exact: number };
  /** The result with its wrong elements as near to right as the dtype allows. */
  readonly saturated: HostTensor;
}

function unfitScalar(trace: Trace, op: Op): number | null {
  const [self, other] = op.inputs;
  if (!isInteger(self?.dtype) || !TAKES_SCALAR.test(plainName(op))) return null;
  const isScalar = other
    ? isInteger(other.dtype) && other.shape.length === 0 && self.shape.length > 0
    : typeof op.args[1] === "number";
  if (!isScalar) return null;
  const range = argumentRange(trace, op.args[1]);
  return range.min === range.max && !fits(range, self.dtype) ? range.min : null;
}

/** From the statistics alone. */
export function mayWrap(trace: Trace, op: Op): boolean {
  const dtype = op.results.at(0)?.dtype;
  if (dtype !== "bool" && !isInteger(dtype)) return false;
  if (op.inputs.some((input) => isFloat(input.dtype))) return false;
  if (unfitScalar(trace, op) !== null) return true;
  const bound = dtype === "bool" ? null : boundOf(trace, op);
  return bound !== null && !fits(bound, dtype);
}

export async function wrapIn(analysis: Analysis, op: Op): Promise<Wrap | null> {
  const result = analysis.read(op.results[0]);
  const unbounded = result && (await unboundedResult(analysis, op));
  if (!result || !unbounded) return null;
  const scalar = unfitScalar(analysis.trace, op);
  const recorded = valuesOf(result);
  // A wrap moves a value by a whole period, which no rounding of float64 comes near.
  const leastGap = scalar === null ? 2 ** (bitsOf(result.dtype) - 1) : 1;
  const { min, max } = integerRange(result.dtype);
  const mended = Array.from(recorded);
  let [above, below, position, widest] = [0, 0, -1, -1];
  for (let i = 0; i < recorded.length; i++) {
    const gap = Number(unbounded[i]) - Number(recorded[i]);
    if (!(Math.abs(gap) >= leastGap)) continue;
    if (gap > 0) above++;
    else below++;
    const limit = gap > 0 ? max : min;
    const excess = Math.abs(Number(unbounded[i]) - Number(limit));
    if (excess > widest) [position, widest] = [i, excess];
    mended[i] = scalar === null ? limit : unbounded[i];
  }
  if (position < 0) return null;
  return {
    op,
    dtype: scalar === null ? result.dtype : (op.inputs[0].dtype as Dtype),
    scalar,
    above,
    below,
    total: recorded.length,
    worst: { position, recorded: recorded[position], exact: Number(unbounded[position]) },
    saturated: denseTensor(result.dtype, result.shape, encode(result.dtype, mended)),
  };
}
