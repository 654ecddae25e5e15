import { expect, test } from "vitest";
import { type CallArgument, Misuse, NoGenerator } from "../../../engine/ops/call";
import { evaluate } from "../../../engine/ops/evaluate";
import { elementCount } from "../../../kernels/layout";
import { createReferenceBackend } from "../../../kernels/reference/backend";
import { tensorArgument } from "../../support/op-calls";

const backend = createReferenceBackend();

function ones(...shape: number[]) {
  return tensorArgument(
    "float32",
    Array.from({ length: elementCount(shape) }, () => 1),
    shape,
  );
}

function run(name: string, args: CallArgument[]) {
  return evaluate(backend, { name: `aten.${name}`, args, kwargs: {}, defaultFloat: "float32" });
}

const image = ones(1, 2, 4, 4);
const attention = "_scaled_dot_product_flash_attention_for_cpu.default";

test.each<[string, CallArgument[], RegExp]>([
  ["mv.default", [ones(2, 2), ones(2, 2)], /vec must be 1-d/],
  ["mm.dtype", [ones(2, 2), ones(2, 2), "float16"], /out_dtype cannot be float16/],
  ["conv2d.default", [image, ones(3, 4, 1, 1)], /takes 4 channels, but the input .* has 2/],
  ["conv2d.default", [image, ones(3, 2, 5, 5)], /kernel \[5, 5\] does not fit/],
  ["conv2d.default", [image, ones(3, 2, 1, 1), ones(2)], /pass one of \[3\]/],
  ["max_pool2d_with_indices.default", [image, [2n], [], [2n]], /at most half/],
  ["avg_pool2d.default", [image, [2n], [0n]], /stride is \[0\]/],
  ["native_layer_norm.default", [image, [2n], null, null, 1e-5], /pass the last sizes/],
  ["native_batch_norm.default", [image, ones(3), null, null, null, true, 0.1, 1e-5], /2 channels/],
  ["native_batch_norm.default", [image, null, null, null, null, false, 0.1, 1e-5], /running/],
  ["embedding.default", [ones(3, 2), tensorArgument("int64", [2n ** 32n])], /in \[0, 2\]/],
  ["embedding.default", [ones(3, 2), ones(1)], /cast them to int64/],
  [attention, [ones(1, 3, 4, 4), image, image], /heads a multiple/],
])("%s says what to do (%#)", async (name, args, message) => {
  await expect(run(name, args)).rejects.toThrow(Misuse);
  await expect(run(name, args)).rejects.toThrow(message);
});

test("attention with dropout is not computed", async () => {
  await expect(run(attention, [image, image, image, 0.1])).rejects.toThrow(NoGenerator);
});
