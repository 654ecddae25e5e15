/** `torch.threefry`: Nx's splittable keys. A key is a uint32 tensor of two, and never changes. */
import { defaultDtypes } from "../runtime/default-dtypes";
import { aten, dispatch, type OpArgument } from "../runtime/dispatch";
import { checkedSeed } from "../runtime/drawing";
import { tensorOptions } from "../runtime/factories";
import { isTensor, shown } from "../runtime/handles";
import { bind, checkedShape } from "../runtime/options";
import { tensor } from "./creation";
import type { Tensor } from "./tensor";
import type { Device, Dtype, Shape, TensorOptions } from "./types";

function run(op: string, parent: Tensor, args: OpArgument[], kwargs = {}): Tensor {
  if (!isTensor(parent)) {
    throw new TypeError(`Expected a key, but got ${shown(parent)}: make one with threefry.key.`);
  }
  return dispatch(`threefry.${op}.default`, [parent, ...args], kwargs).outputs[0]!;
}

function draw(op: string, parent: Tensor, given: unknown[], defaultDtype: Dtype): Tensor {
  const hasParameters = typeof given[0] === "number" || typeof given[0] === "bigint";
  const [first, second, shape = [], options] = hasParameters ? given : [0, 1, ...given];
  const name = `threefry.${op}`;
  const { dtype = defaultDtype, device, requiresGrad = false } = tensorOptions(name, options);
  const args = [first as number, second as number, checkedShape(name, shape as Shape)];
  return run(op, parent, args, { dtype, device }).requiresGrad_(requiresGrad);
}

/** The key of a seed. Its draws are on its device, unless they name another. */
export function key(seed: number | bigint, options?: { device?: Device }): Tensor {
  const whole = checkedSeed("threefry.key", seed);
  const { device } = bind<{ device?: Device }>("threefry.key", [options], [], ["device"]);
  return tensor([whole >> 32n, BigInt.asUintN(32, whole)], { dtype: "uint32", device });
}

/** New keys, two by default, whose streams are independent. */
export function split(parent: Tensor, parts?: number | { parts?: number }): Tensor[] {
  const count = bind<{ parts?: number }>("threefry.split", [parts], ["parts"]).parts ?? 2;
  const keys = run("split", parent, [count]);
  return Array.from({ length: count }, (_, i) => aten("select.int", [keys, 0, i]));
}

/** A new key from a key and a whole number, such as a step's. */
export function foldIn(parent: Tensor, data: number | bigint): Tensor {
  return run("fold_in", parent, [BigInt.asIntN(64, checkedSeed("threefry.foldIn", data))]);
}

/** Random numbers, uniform on [0, 1). */
export function uniform(key: Tensor, shape?: Shape, options?: TensorOptions): Tensor;
/** Random numbers, uniform from `low` up to `high`. */
export function uniform(
  key: Tensor,
  low: number,
  high: number,
  shape?: Shape,
  options?: TensorOptions,
): Tensor;
export function uniform(parent: Tensor, ...given: unknown[]): Tensor {
  return draw("uniform", parent, given, defaultDtypes.float);
}

/** Random numbers from the standard normal distribution. */
export function normal(key: Tensor, shape?: Shape, options?: TensorOptions): Tensor;
/** Random numbers from a normal distribution. */
export function normal(
  key: Tensor,
  mean: number,
  std: number,
  shape?: Shape,
  options?: TensorOptions,
): Tensor;
export function normal(parent: Tensor, ...given: unknown[]): Tensor {
  return draw("normal", parent, given, defaultDtypes.float);
}

/** Whole numbers from `low` up to `high`. They depend on the width of the dtype, as in Nx. */
export function randint(
  parent: Tensor,
  low: number | bigint,
  high: number | bigint,
  shape?: Shape,
  options?: TensorOptions,
): Tensor {
  if (typeof low !== "number" && typeof low !== "bigint") {
    throw new TypeError(`threefry.randint takes a key, low, high and a shape, not ${shown(low)}.`);
  }
  return draw("randint", parent, [low, high, shape, options], defaultDtypes.int);
}
