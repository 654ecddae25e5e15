/** A recorded op as a call, and its recorded results. */
import { type Dtype, isFloat } from "../../kernels/dtype";
import { denseTensor, encode, type HostTensor, valuesOf } from "../../kernels/elements";
import { sameShape } from "../../kernels/layout";
import {
  type Call,
  decodeArgument,
  decodeCall,
  NotSupported,
  type TensorArgument,
} from "../ops/call";
import type { Result } from "../ops/evaluate";
import { elementOf } from "../ops/lowering/casts";
import { formatShape } from "../ops/lowering/views";
import { floatArgument, intArgument } from "../trace/arguments";
import type { Argument } from "../trace/events";
import { readTensor, type RegionSource } from "../trace/tensor-reader";
import type { Op, Trace, Value } from "../trace/trace";

/** One tensor for each of an op's `results`, or for its scalar. Null where a lane gives none. */
export type Aligned = (HostTensor | null)[];

export function argumentOf(value: Value, source: RegionSource): TensorArgument {
  const { id, dtype, shape, strides, offset, device } = value;
  const kind = value.kind ?? (value.version ? undefined : "opaque");
  return {
    id,
    dtype,
    shape,
    strides,
    offset,
    device,
    kind,
    read: (view) => {
      const layout = { shape: view.shape, strides: view.strides, offset: view.offset };
      return readTensor({ ...value, ...layout, dtype: view.dtype }, source);
    },
  };
}

export function callOf(trace: Trace, op: Op, resolve: (value: Value) => TensorArgument): Call {
  // Where the default dtype matters to an op, its result shows what it was.
  const recorded = op.results.at(0)?.dtype ?? "";
  const isInPlace = op.writes.length > 0;
  const hasFloatInput = op.inputs.some((input) => isFloat(input.dtype));
  const shows = isFloat(recorded) && !isInPlace && !hasFloatInput;
  return { ...decodeCall(op, (id) => resolve(trace.value(id)), shows ? recorded : "float32"), op };
}

function slotOf(op: Op, { target, position }: Pick<Result, "target" | "position">): number {
  if (op.scalar !== undefined) return 0;
  const written = target && op.writes.find(({ before }) => before.id === target.id)?.after;
  const value = written ?? (position === null ? null : op.outputs.at(position));
  return value ? op.results.indexOf(value) : -1;
}

/** Puts a lane's results, or anything that stands for them, in the order of the recorded ones. */
export function alignResults<R extends Pick<Result, "target" | "position">>(
  op: Op,
  results: readonly R[],
): (R | null)[] {
  const count = op.scalar === undefined ? op.results.length : 1;
  const aligned = Array.from({ length: count }, (): R | null => null);
  for (const result of results) {
    const slot = slotOf(op, result);
    if (slot >= 0) aligned[slot] = result;
  }
  return aligned;
}

/** A result of another dtype or shape says more about the engine's op than about the script. */
export function alignTensors(op: Op, results: readonly Result[]): Aligned {
  return alignResults(op, results).map((result, slot) => {
    const value = op.results.at(slot);
    if (!result || !value) return result?.tensor ?? null;
    if (result.dtype === value.dtype && sameShape(result.tensor.shape, value.shape)) {
      return result.tensor;
    }
    const given = `${result.dtype}${formatShape(result.tensor.shape)}`;
    const recorded = `${value.dtype}${formatShape(value.shape)}`;
    throw new NotSupported("op", `This lane gives ${given} where the script got ${recorded}.`);
  });
}

/** With nothing to compare, any two results would pass as identical. */
export function requireCounterpart(results: Aligned, recorded: Aligned): Aligned {
  if (results.some((tensor, slot) => tensor && recorded[slot])) return results;
  throw new NotSupported("op", "This lane gives none of its results in the same form.");
}

function scalarTensor(op: Op, dtype: Dtype): HostTensor {
  const scalar = decodeArgument(op.scalar ?? null, () => {
    throw new NotSupported("op", "It returned something other than a number.");
  });
  return denseTensor(dtype, [], encode(dtype, [elementOf(scalar as number, dtype)]));
}

/** The recorded results that `computed` has counterparts for. */
export function recordedResults(
  op: Op,
  computed: readonly Result[],
  source: RegionSource,
): Aligned {
  return alignResults(op, computed).map((result, slot) => {
    if (!result) return null;
    return op.scalar === undefined
      ? readTensor(op.results[slot], source)
      : scalarTensor(op, result.dtype);
  });
}

/** A number or a truth value that an op returned, as a trace records it. */
export function scalarOf({ dtype, tensor }: Result): Argument {
  const element = valuesOf(tensor)[0];
  if (dtype === "bool") return Boolean(element);
  return isFloat(dtype) ? floatArgument(Number(element)) : intArgument(element);
}
