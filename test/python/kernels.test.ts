import { execFileSync } from "node:child_process";
import { beforeAll, describe, it } from "vitest";
import { type Dtype, dtypes } from "../../kernels/dtype";
import { bytesOf, decode, type Element } from "../../kernels/elements";
import { decodeTable, floatFormats, ulp } from "../../kernels/float-format";
import { operandsOf, type DataNode, type MapFunction, type View } from "../../kernels/primitives";
import { expectNoFaults, expectValues, reference, show } from "../support/backend-suite-context";
import {
  cast,
  constant,
  data,
  evaluate,
  map,
  randomValues,
  rawData,
  sampleOperands,
} from "../support/backend-suite-graphs";
import { binaryOnFloats, unaryOnFloats } from "../support/backend-suite-maps";

/** Reads calls as JSON, and writes the bytes of each result. */
const ORACLE = `
import base64, json, sys, torch

def tensor(dtype, text):
    return torch.frombuffer(bytearray(base64.b64decode(text)), dtype=getattr(torch, dtype))

results = []
for call in json.load(sys.stdin):
    operands = [tensor(*operand) for operand in call["operands"]]
    if call["fn"] == "to":
        result = operands[0].to(getattr(torch, call["dtype"]))
    else:
        # One element at a time: the vectorised paths overflow early in sinh, cosh and fmod.
        function = getattr(torch, call["fn"])
        result = torch.stack([function(*elements) for elements in zip(*operands)])
    results.append(base64.b64encode(bytes(result.view(torch.uint8).tolist())).decode())
json.dump(results, sys.stdout)
`;

const torchNames: Partial<Record<MapFunction, string>> = {
  max: "maximum",
  min: "minimum",
  rem: "fmod",
};
const narrowFloats = ["float16", "bfloat16", "float8_e5m2", "float8_e4m3fn"] as const;

function functionCase(fn: MapFunction): View {
  if (binaryOnFloats.includes(fn))
    return map(fn, ...sampleOperands("float64", 2).map((column) => data("float64", column)));
  const sweep = Array.from({ length: 3000 }, (_, i) => i / 91 - 5);
  return map(fn, data("float64", [...sampleOperands("float64", 1)[0], ...sweep]));
}

function everyPattern(dtype: Dtype): View {
  const count = 256 ** dtypes[dtype].bytes;
  const patterns = new (count === 256 ? Uint8Array : Uint16Array)(count).map((_, bits) => bits);
  return rawData(dtype, [count], bytesOf(patterns));
}

/** Infinity, then every value of the format, every tie between two, and random values. */
function roundingInputs(dtype: (typeof narrowFloats)[number]): View {
  const format = floatFormats[dtype];
  const values = Array.from(decodeTable(format));
  const ties = values.flatMap((value) => [
    value - ulp(format, value) / 2,
    value + ulp(format, value) / 2,
  ]);
  const all = [Infinity, ...values, ...ties, ...randomValues("float32", 5000, 1).map(Number)];
  return data("float32", all);
}

const functionCases = [...unaryOnFloats, ...binaryOnFloats].map(
  (fn) => [fn, functionCase(fn)] as const,
);
const castCases: [string, View][] = [
  ...narrowFloats.flatMap((dtype): [string, View][] => [
    [`${dtype} to float32`, cast(everyPattern(dtype), "float32")],
    [`float32 to ${dtype}`, cast(roundingInputs(dtype), dtype)],
  ]),
  ...(["int64", "uint64", "uint32", "float64"] as const).map((dtype): [string, View] => [
    `${dtype} to float32`,
    cast(data(dtype, sampleOperands(dtype, 1)[0]), "float32"),
  ]),
];

function callOf({ node }: View) {
  const operands = operandsOf(node).map((operand) => [
    operand.node.dtype,
    Buffer.from((operand.node as DataNode).read()).toString("base64"),
  ]);
  return {
    fn: node.kind === "map" ? (torchNames[node.fn] ?? node.fn) : "to",
    dtype: node.dtype,
    operands,
  };
}

/**
 * The primitive overflows to NaN in float8_e4m3fn. PyTorch 2.13 saturates instead, infinities
 * included, which is a clamp and then the primitive.
 */
function saturatedLike(wanted: Element[], view: View): View {
  if (view.node.dtype !== "float8_e4m3fn" || !Number.isFinite(wanted[0])) return view;
  const [source] = operandsOf(view.node);
  const bound = (value: number) => constant("float32", value, source.shape);
  return cast(map("min", map("max", source, bound(-448)), bound(448)), "float8_e4m3fn");
}

describe("the reference against PyTorch", () => {
  const fromTorch = new Map<View, Element[]>();

  beforeAll(() => {
    const python = process.env.TENSOR_SLEUTH_TEST_PYTHON;
    if (!python) throw new Error("Set TENSOR_SLEUTH_TEST_PYTHON to a Python that has PyTorch.");
    const views = [...functionCases, ...castCases].map(([, view]) => view);
    const input = JSON.stringify(views.map(callOf));
    const output = execFileSync(python, ["-c", ORACLE], {
      input,
      encoding: "utf8",
      maxBuffer: 2 ** 27,
    });
    JSON.parse(output).forEach((text: string, i: number) => {
      fromTorch.set(views[i], Array.from(decode(views[i].node.dtype, Buffer.from(text, "base64"))));
    });
  });

  it.each(functionCases)("%s is within 4 float64 ULPs", async (fn, view) => {
    const operands = await Promise.all(
      operandsOf(view.node).map((operand) => evaluate(reference, operand)),
    );
    const faults = (await evaluate(reference, view)).flatMap((actual, i) => {
      const wanted = Number(fromTorch.get(view)?.[i]);
      const zeroSignIsOpen = fn === "max" || fn === "min";
      if (Object.is(actual, wanted) || (zeroSignIsOpen && actual === wanted)) return [];
      const distance = Math.abs(Number(actual) - wanted) / ulp(floatFormats.float64, wanted);
      if (distance > 0 && distance <= 4) return [];
      return `${fn}(${operands.map((column) => show(column[i]))}) is ${show(actual)}, not ${show(wanted)}`;
    });
    expectNoFaults(faults, fn);
  });

  it.each(castCases)("casts %s", async (name, view) => {
    const wanted = fromTorch.get(view) ?? [];
    expectValues(await evaluate(reference, saturatedLike(wanted, view)), wanted, name);
  });
});
