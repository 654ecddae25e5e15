import { mismatchOf } from "../runtime/closeness";
import { bind } from "../runtime/options";
import type { Tensor } from "./tensor";
import type { AssertCloseOptions } from "./types";

type Comparable = Tensor | number | bigint | boolean | readonly Comparable[];

class AssertionError extends Error {}
AssertionError.prototype.name = "AssertionError";

/**
 * Throws unless `|actual - expected| <= atol + rtol * |expected|` everywhere, and the shapes,
 * dtypes and devices are the same. The default tolerances are PyTorch's, and depend on the dtype.
 */
export function assertClose(
  actual: Comparable,
  expected: Comparable,
  options?: AssertCloseOptions,
): void {
  const checks = ["equalNan", "checkDevice", "checkDtype", "checkStride"] as const;
  const given = bind<AssertCloseOptions>(
    "assertClose",
    [options],
    [],
    ["rtol", "atol", ...checks, "msg"],
  );
  if ((given.rtol === undefined) !== (given.atol === undefined)) {
    throw new TypeError("assertClose takes both rtol and atol, or neither.");
  }
  const mismatch = mismatchOf(actual, expected, given);
  if (mismatch === null) return;
  const { msg = mismatch } = given;
  throw new AssertionError(typeof msg === "function" ? msg(mismatch) : msg);
}
