import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { ResultPacker, ResultUnpacker } from "../../engine/client/wire";

test.each([1, 7, 1000])(
  "a result survives a pipe that delivers %i bytes at a time",
  async (size) => {
    const result = {
      cells: Float64Array.of(9, NaN, -0, Infinity).subarray(1),
      list: [new Uint8Array(0), BigInt64Array.of(-1n), -Infinity, NaN, null],
      decoy: { path: ["result"], number: "NaN" },
    };
    const sent = new PassThrough();
    const received = new PassThrough();
    const json = JSON.stringify(new ResultPacker(sent).pack(result));
    const unpacked = new ResultUnpacker(received).unpack(JSON.parse(json));
    const bytes: Buffer = sent.read();
    for (let at = 0; at < bytes.length; at += size) received.write(bytes.subarray(at, at + size));
    expect(await unpacked).toEqual(result);
  },
);
