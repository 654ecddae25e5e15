import { expect, it } from "vitest";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { type CallArgument, Misuse } from "../../engine/ops/call";
import { runOp, tensorArgument } from "../support/op-calls";

const { cpu } = new EngineLanes({ noGpu: null });
const floats = tensorArgument("float32", [0.5, 2]);
const halves = tensorArgument("float16", [0.5, 2]);
const ints = tensorArgument("int64", [0n, 2n]);
const mask = tensorArgument("bool", [1, 0]);
const scores = tensorArgument("float32", [1, 2, 3, 4], [2, 2]);

it.each<[string, CallArgument[], RegExp]>([
  ["add.Scalar", [ints, 1n, 0.5], /alpha is a float, but the result is int64/],
  ["add.Scalar", [floats, 1n, true], /alpha is a bool/],
  ["div_.Tensor", [ints, 2n], /float32, which cannot be stored in a tensor of int64/],
  ["remainder.Tensor", [ints, ints], /integer division by zero/],
  ["div.Tensor_mode", [floats, floats, "round"], /"trunc" or "floor"/],
  ["pow.Tensor_Scalar", [ints, -1n], /negative power: cast to a float/],
  ["bitwise_and.Tensor", [floats, mask], /needs integers or bools, but got float32/],
  ["masked_fill.Scalar", [halves, mask, -1e9], /cannot be converted to float16 without overflow/],
  ["masked_fill.Scalar", [floats, ints, 0n], /mask must be a bool tensor, not int64/],
  ["clamp.default", [floats], /pass min, max or both/],
  ["lerp.Scalar", [floats, halves, 0.5], /self and end must have the same dtype/],
  ["binary_cross_entropy.default", [floats, floats], /input must be between 0 and 1/],
  ["nll_loss_forward.default", [scores, ints, null, 1n, -100n], /each must be in \[0, 1\]/],
  ["nll_loss_forward.default", [scores, floats, null, 1n, -100n], /class indices as int64/],
  [
    "_foreach_add.List",
    [[floats, floats], [floats]],
    /equally long, but their lengths are \[2, 1\]/,
  ],
])("refuses a misuse of %s (%#)", async (name, args, message) => {
  const running = runOp(cpu, name, args);
  await expect(running).rejects.toThrow(Misuse);
  await expect(running).rejects.toThrow(message);
});
