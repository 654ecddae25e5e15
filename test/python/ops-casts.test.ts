import { execFileSync } from "node:child_process";
import { afterAll, describe, expect, it } from "vitest";
import { engineLane } from "../../engine/lanes/choose";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { type Dtype, dtypeNames, dtypes, integerRange, isFloat } from "../../kernels/dtype";
import { bytesOf, decode, encode, valuesOf } from "../../kernels/elements";
import { runOp, storedArgument } from "../support/op-calls";

/** Casts all 65,536 bit patterns of each 16-bit float to each dtype named. */
const ORACLE = `
import base64, json, sys, torch

patterns = torch.arange(65536).to(torch.uint16)
results = {}
for source in ["float16", "bfloat16"]:
    for target in sys.argv[1:]:
        cast = patterns.view(getattr(torch, source)).to(getattr(torch, target))
        results[f"{source} {target}"] = base64.b64encode(bytes(cast.view(torch.uint8).tolist())).decode()
json.dump(results, sys.stdout)
`;

const python = process.env.TENSOR_SLEUTH_TEST_PYTHON!;
const oracle = JSON.parse(
  execFileSync(python, ["-c", ORACLE, ...dtypeNames], { encoding: "utf8", maxBuffer: 2 ** 26 }),
);
const patterns = bytesOf(Uint16Array.from({ length: 65536 }, (_, i) => i));

const engine = new EngineLanes({ noGpu: null });
afterAll(() => engine.close());

/** C++ leaves a cast to an integer undefined unless the truncated value is in range. */
function isDefined(value: number, target: Dtype): boolean {
  if (dtypes[target].kind !== "int") return true;
  const { min, max } = integerRange(target);
  return Math.trunc(value) >= min && Math.trunc(value) <= max;
}

describe.each(["reference", "cpu", "webgpu"])("_to_copy on %s", (id) => {
  const cases = (["float16", "bfloat16"] as const).flatMap((source) =>
    dtypeNames
      .filter((target) => target !== source && !(id === "webgpu" && target === "float64"))
      .map((target) => [source, target] as const),
  );

  it.each(cases)("casts every %s to %s as PyTorch does", async (source, target) => {
    const lane = (await engineLane(engine, id)) ?? expect.fail(`There is no ${id} lane.`);
    const input = storedArgument(source, [65536], patterns);
    const result = valuesOf(await runOp(lane, "_to_copy.default", [input], { dtype: target }));
    // The reference leaves floats unrounded, and is rounded when it is compared.
    const ours =
      id === "reference" && isFloat(target) ? decode(target, encode(target, result)) : result;
    const theirs = decode(
      target,
      new Uint8Array(Buffer.from(oracle[`${source} ${target}`], "base64")),
    );

    const differences = Array.from(decode(source, patterns), Number).flatMap((value, i) =>
      Object.is(ours[i], theirs[i]) || !isDefined(value, target)
        ? []
        : [`${value}: ${ours[i]}, not ${theirs[i]}`],
    );
    expect(differences.slice(0, 5)).toEqual([]);
  });
});
