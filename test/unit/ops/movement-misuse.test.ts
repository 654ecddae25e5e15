import { expect, test } from "vitest";
import { type CallArgument, Misuse } from "../../../engine/ops/call";
import { evaluate } from "../../../engine/ops/evaluate";
import type { Dtype } from "../../../kernels/dtype";
import { encode } from "../../../kernels/elements";
import { denseLayout } from "../../../kernels/layout";
import { createReferenceBackend } from "../../../kernels/reference/backend";

const backend = createReferenceBackend();

function tensor(dtype: Dtype, values, shape = [values.length]): CallArgument {
  const bytes = encode(dtype, values);
  const read = ({ shape: seen, strides }) => ({ dtype, bytes, shape: seen, strides, offset: 0 });
  return { id: 0, dtype, device: "cpu", ...denseLayout(shape), read };
}

const x = tensor("float32", [1, 2, 3]);
const matrix = tensor("float32", [1, 2, 3, 4], [2, 2]);
const longs = (...values: bigint[]) => tensor("int64", values);

test.each<[string, CallArgument[], RegExp]>([
  ["index.Tensor", [x, [longs(2n ** 32n + 1n)]], /out of bounds for size 3/],
  ["index.Tensor", [x, [longs(-4n)]], /must be in \[-3, 2\]/],
  ["index.Tensor", [x, [x]], /must be int64 or int32, not float32/],
  ["index.Tensor", [x, [tensor("bool", [1, 0])]], /mask has the shape \[2\]/],
  ["index.Tensor", [x, [null, longs(0n)]], /2 indices are too many/],
  ["gather.default", [x, 0n, longs(-1n)], /must be in \[0, 2\]/],
  ["gather.default", [matrix, 0n, longs(0n)], /as many dimensions as self/],
  ["scatter.src", [x, 0n, longs(0n), longs(1n)], /self and src must have the same dtype/],
  ["index_add.default", [x, 0n, longs(0n), x], /one slice for each index/],
  ["masked_scatter.default", [x, tensor("bool", [1]), tensor("float32", [1])], /more elements/],
  ["bincount.default", [longs(1n, -1n)], /negative numbers/],
  ["cat.default", [[matrix, x]], /\[2, 2\] and \[3\] must match except in dimension 0/],
  ["topk.default", [x, 4n], /k is 4, but the dimension has 3 elements/],
  ["argmax.default", [tensor("float32", [])], /no elements/],
  ["reflection_pad1d.default", [matrix, [2n, 0n]], /less than its dimension's size/],
  ["split_with_sizes.default", [x, [1n, 1n]], /must add up to 3/],
  ["view.dtype", [x, "float64"], /multiples of 2/],
  ["full.default", [[2n], 1e9, "float16"], /cannot be converted to float16 without overflow/],
  ["full.default", [[2n], 128n, "int8"], /cannot be converted to int8 without overflow/],
])("%s is refused (%#)", async (name, args, message) => {
  const call = { name: `aten.${name}`, args, kwargs: {}, defaultFloat: "float32" } as const;
  const error = await evaluate(backend, call).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Misuse);
  expect(error.message).toMatch(message);
});
