import { expect, test } from "vitest";
import { NotSupported } from "../../../engine/ops/call";
import { checkUnlowered } from "../../../engine/replay/check-unlowered";
import { OwnRun } from "../../../engine/replay/own-run";
import { argumentOf, callOf } from "../../../engine/replay/recorded";
import { denseTensor, encode, valuesOf } from "../../../kernels/elements";
import { scratchFolder } from "../../support/runs";
import { WrittenTrace } from "../../support/written-trace";

const scratch = scratchFolder();
const floats = (values: number[]) => ({ dtype: "float32" as const, shape: [2], values });
const tensorOf = (values: number[]) => denseTensor("float32", [2], encode("float32", values));
const resultAt = (position: number, values: number[]) => ({
  dtype: "float32",
  position,
  target: null,
  tensor: tensorOf(values),
});

/** Doubles [1, 2] in float64. */
const soundPyTorch = {
  ask: async () => ({
    reply: { t: "results", results: [{ position: 0, target: null, dtype: "float64", shape: [2] }] },
    contents: [encode("float64", [2, 4])],
  }),
};
const pytorchWithoutFloat64 = {
  ask: () => Promise.reject(new NotSupported("op", "It has no float64 kernel.")),
};

function doubling(recorded: number[]) {
  const trace = new WrittenTrace(scratch.fresh());
  trace.op("custom.twice.default", [trace.tensor(floats([1, 2]))], floats(recorded));
  return { folder: trace.folder, op: trace.folder.trace.op(0) };
}

async function checkOnLane(pytorch, recorded: number[], result) {
  const { folder, op } = doubling(recorded);
  const lane = { info: { id: "torch:cpu" }, run: async () => [result] };
  const call = callOf(folder.trace, op, (value) => argumentOf(value, folder.regionBytes));
  const { lanes } = await checkUnlowered(folder, pytorch, [lane], op, call);
  return lanes.get("torch:cpu")!.check;
}

test.each([
  ["with a reference", soundPyTorch],
  ["without a reference", pytorchWithoutFloat64],
])("%s, a lane that gives none of the recorded results is not identical", async (_, pytorch) => {
  expect((await checkOnLane(pytorch, [2, 4], resultAt(0, [2, 4]))).verdict).toBe("identical");
  expect((await checkOnLane(pytorch, [2, 4], resultAt(1, [7, 7]))).verdict).toBe("unchecked");
});

test.each([
  ["lane", [2, 4], [2, 9]],
  ["recorded", [2, 7], [2, 4]],
  ["both", [2, 7], [2, 9]],
])("a repeat that differs names the side that is off: %s", async (off, recorded, repeated) => {
  const check = await checkOnLane(soundPyTorch, recorded, resultAt(0, repeated));
  expect(check).toMatchObject({ verdict: "diverged", off });
});

test("the reference's own run carries on from a result that came back as float32", () => {
  const { folder, op } = doubling([2, 4]);
  const run = new OwnRun(folder.regionBytes, true);
  run.store(op, [tensorOf([2.5, 4.5])], false);
  const argument = run.argumentOf(op.results[0]);
  expect(Array.from(valuesOf(argument.read(argument)))).toEqual([2.5, 4.5]);
});
