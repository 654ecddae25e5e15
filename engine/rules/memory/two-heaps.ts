/** Runs an op under two imagined heaps. The elements that differ depend on unwritten memory. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import { bytesOf, denseTensor, encode, holdsBigInts, valuesOf } from "../../../kernels/elements";
import { elementCount } from "../../../kernels/layout";
import type { TensorArgument } from "../../ops/call";
import { expand } from "../../ops/lowering/views";
import { distance } from "../../replay/compare";
import { type Aligned, alignTensors } from "../../replay/recorded";
import { readTensor } from "../../trace/tensor-reader";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { shortName } from "../evidence/dataflow";
import { withContents } from "./contents";
import type { Heap, Imagined, Shadow } from "./shadow";

/** Two heaps may well get the same answer from these, while a third would not. */
const TESTS = /^(eq|ne|[lg][te]|isnan|isinf|isfinite|isclose)$/;

export type Shadows = ReadonlyMap<Value, Shadow>;

function imaginedArgument(
  analysis: Analysis,
  recorded: TensorArgument,
  value: Value,
  shadow: Shadow,
  heap: Heap,
): TensorArgument {
  const dtype = value.dtype as Dtype;
  const stored = valuesOf(readTensor(value, analysis.regionBytes, "zero"));
  const elements = isFloat(dtype) ? Float64Array.from(stored as Float64Array) : Array.from(stored);
  shadow.forEachTainted(value, (place, position) => {
    const element = shadow.valueAt(place, heap);
    elements[position] = holdsBigInts(dtype) ? BigInt(element) : element;
  });
  if (elements instanceof Float64Array) {
    const contents = denseTensor("float64", value.shape, bytesOf(elements));
    return { ...withContents(recorded, contents), heldAs: "float64" };
  }
  return withContents(recorded, denseTensor(dtype, value.shape, encode(dtype, elements)));
}

async function runUnder(
  analysis: Analysis,
  op: Op,
  shadows: Shadows,
  heap: Heap,
): Promise<Aligned> {
  const call = analysis.callOf(op, (recorded, value) => {
    const shadow = shadows.get(value);
    return shadow ? imaginedArgument(analysis, recorded, value, shadow, heap) : recorded;
  });
  return alignTensors(op, await analysis.referenceLane.run(call));
}

/** Multiplying by zero does not clear memory, since that may hold a NaN. */
function passesAllOn(op: Op): boolean {
  const name = shortName(op);
  const factor = op.args[1];
  const isZero = factor === 0 || (factor instanceof Object && "float" in factor && !factor.float);
  return TESTS.test(name) || (/^mul_?$/.test(name) && isZero);
}

function elementwise({ shape }: Value, shadows: Shadows): Imagined {
  const tainted = new Uint8Array(elementCount(shape));
  for (const [value, shadow] of shadows) {
    shadow.forEachTainted(expand(value, shape), (_, position) => (tainted[position] = 1));
  }
  return { tainted, values: [tainted, new Uint8Array(tainted.length)] };
}

/** The real heap may have held a NaN that gets through a mask where no finite number does. */
function markRealNans(analysis: Analysis, result: Value, tainted: Uint8Array, other: Float64Array) {
  const recorded = result.version?.statistics?.nanCount ? analysis.read(result) : null;
  if (!recorded) return;
  const real = valuesOf(recorded);
  for (let position = 0; position < real.length; position++) {
    if (tainted[position] || !Number.isNaN(real[position]) || Number.isNaN(other[position]))
      continue;
    tainted[position] = 1;
    other[position] = NaN;
  }
}

/** For each of the op's results, or for its scalar. Throws where the op cannot be run again. */
export async function imagine(
  analysis: Analysis,
  op: Op,
  shadows: Shadows,
): Promise<(Imagined | null)[]> {
  if (passesAllOn(op)) return [elementwise(op.results[0], shadows)];
  const first = await runUnder(analysis, op, shadows, 0);
  const second = await runUnder(analysis, op, shadows, 1);
  return first.map((tensor, slot) => {
    const counterpart = second[slot];
    if (!tensor || !counterpart) return null;
    const [one, other] = [valuesOf(tensor), valuesOf(counterpart)];
    const tainted = new Uint8Array(one.length).map((_, i) =>
      Number(distance(one[i], other[i]) > 0),
    );
    const result = op.results.at(slot);
    if (result && other instanceof Float64Array) markRealNans(analysis, result, tainted, other);
    return { tainted, values: [one, other] };
  });
}
