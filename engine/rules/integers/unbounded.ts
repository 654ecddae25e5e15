/** What an integer op would give if its dtype had no limits. */
import { denseTensor, type Elements, encode, valuesOf } from "../../../kernels/elements";
import { span } from "../../../kernels/layout";
import { type Call, type CallArgument, isTensorArgument } from "../../ops/call";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { plainName } from "./ranges";

const INDEX_POSITIONS: Record<string, number | undefined> = { index_add: 2, scatter_add: 2 };

function inFloat64(argument: CallArgument): CallArgument {
  if (!isTensorArgument(argument)) return argument;
  return {
    ...argument,
    dtype: "float64",
    read(view) {
      const stored = argument.read({ ...view, dtype: argument.dtype });
      const length = span(stored).end;
      const flat = valuesOf(denseTensor(stored.dtype, [length], stored.bytes));
      return { ...stored, dtype: "float64", bytes: encode("float64", flat) };
    },
  };
}

async function run(analysis: Analysis, call: Call): Promise<Elements> {
  const [result] = await analysis.referenceLane.run(call);
  return valuesOf(result.tensor);
}

/** Floats cannot be shifted, so this multiplies by a power of two. */
async function shifted(analysis: Analysis, call: Call): Promise<Elements> {
  const [self, count] = call.args;
  if (!isTensorArgument(count)) {
    return run(analysis, { ...call, name: "aten.mul.Tensor", args: [self, 2 ** Number(count)] });
  }
  const read: typeof count.read = (view) => {
    const counts = count.read(view);
    const flat = valuesOf(denseTensor("float64", [span(counts).end], counts.bytes));
    const powers = Array.from(flat, (each) => 2 ** Number(each));
    return { ...counts, bytes: encode("float64", powers) };
  };
  return run(analysis, { ...call, name: "aten.mul.Tensor", args: [{ ...count, read }, self] });
}

/** In float64 and row-major order. Null where the op cannot be run that way. */
export async function unboundedResult(analysis: Analysis, op: Op): Promise<Elements | null> {
  const name = plainName(op);
  try {
    const recorded = analysis.callOf(op);
    const args = recorded.args.map((argument, position) =>
      position === INDEX_POSITIONS[name] ? argument : inFloat64(argument),
    );
    const kwargs = Object.fromEntries(
      Object.entries(recorded.kwargs).map(([key, argument]) => [
        key,
        key === "dtype" ? "float64" : inFloat64(argument),
      ]),
    );
    const call = { ...recorded, args, kwargs };
    return await (name === "lshift" ? shifted(analysis, call) : run(analysis, call));
  } catch {
    return null;
  }
}
