/** The call whose error ended the script, with its tensors, and what kind of error it is. */
import { opTable } from "../../ops/table";
import { tensorIds } from "../../trace/arguments";
import type { Op, Site, Trace, Value } from "../../trace/trace";
import { failureOf } from "../evidence/comparisons";
import { shortName } from "../evidence/dataflow";
import { fatalOp } from "../evidence/outcomes";

export interface Operand {
  readonly parameter: string;
  readonly value: Value;
}

export interface TensorCall {
  readonly site: Site;
  /** Null where a check raised before any op. */
  readonly op: Op | null;
  /** The op, function or class of layer. */
  readonly callee: string;
  readonly operands: readonly Operand[];
}

export type FailureKind = "allocation" | "device" | "index" | "dtype" | "shape";

export interface Failure extends TensorCall {
  readonly kind: FailureKind;
  /** The first line of the framework's message. */
  readonly message: string;
}

const NOT_ABOUT_TENSORS =
  /invalid combination of arguments|argument '\w+'.* must be|keyword argument|positional argument|inplace operation|requires? grad|operands could not be broadcast/;
/** A distribution's checks mention shapes and dtypes while they refuse values. */
const ABOUT_VALUES = /to satisfy the constraint|to be within the support/;
const COMPARISONS = /^assert_/;
const OUT_OF_MEMORY = /can't allocate memory|out of memory|not enough memory/i;
const ABOUT_DEVICES = /device|cuda|cpu|xpu|mps|gpu/i;
export const WANTS_HOST = /tensor to numpy|should be a 1D CPU .* got 1D (?!cpu)/;
export const WANTS_OTHER_GENERATOR = /device type for generator/;
const ABOUT_INDICES =
  /(index|target).* out of (range|bounds)|class values must|indices element is out/i;
const ABOUT_DTYPES =
  /dtype|scalar ?type|(input|weight) type|not implemented for '|can't be cast|floating.point|used as indices|index tensor|\b(long|double|half|byte|bool(ean)?|b?float\d*|u?int\d+)(tensor)?\b|\bcast\b/i;
const ABOUT_SHAPES =
  /shape|size|\bdim(ension)?s?\b|\d-?D\b|\d+ elements|channel|features|scalar outputs|matri(x|ces)|too many indices|broadcast/i;
/** These reach the trace flattened and transposed, which is not how the user knows their tensors. */
const PRODUCTS = /^(matmul|linear)$/i;

export function callOf(trace: Trace, op: Op): TensorCall {
  const parameters = Object.keys(opTable.get(op.name)?.definition.args ?? {});
  const positional = op.args.map((given, i) => [parameters[i] ?? `argument ${i}`, given] as const);
  const operands = [...positional, ...Object.entries(op.kwargs)].flatMap(([name, given]) =>
    tensorIds(given).map((id, i) => ({
      parameter: Array.isArray(given) ? `${name}[${i}]` : name,
      value: trace.value(id),
    })),
  );
  return { site: op.site, op, callee: shortName(op), operands };
}

/** The lines of a call that raised before any op may have computed some of its arguments. */
function unnamedArguments(trace: Trace, site: Site, known: readonly Operand[]): Operand[] {
  const ops = trace.ops.slice(trace.ops.findLastIndex((op) => op.site !== site) + 1);
  const isLoose = (value: Value) =>
    value.readers.every((reader) => reader.results.includes(value)) &&
    !known.some((operand) => operand.value === value);
  return ops
    .filter((op) => !op.scope?.library && !op.autocast)
    .flatMap((op) => op.results.filter(isLoose))
    .map((value) => ({ parameter: "an argument", value }));
}

function failedCallIn(trace: Trace): TensorCall | null {
  const op = fatalOp(trace);
  const { failedCall } = trace;
  if (!failedCall) return op && callOf(trace, op);
  const { site, function: callee } = failedCall;
  const operands = failedCall.arguments.map(({ name, value }) => ({
    parameter: name,
    value: trace.value(value),
  }));
  if (!op) {
    const unnamed = unnamedArguments(trace, site, operands);
    return { site, op, callee, operands: [...operands, ...unnamed] };
  }
  const isWholeProduct = PRODUCTS.test(callee) && operands.length === 2;
  const isBiasAtFault = /addmm/.test(op.name) && op.inputs[0].dtype !== op.inputs[2].dtype;
  return isWholeProduct && !isBiasAtFault ? { site, op, callee, operands } : callOf(trace, op);
}

/** PyTorch lets a CPU tensor with no dimensions meet tensors on any device. */
export function placedOperands({ operands }: TensorCall): Operand[] {
  return operands.filter(({ value }) => value.device !== "cpu" || value.shape.length > 0);
}

function kindOf(call: TensorCall, message: string): FailureKind | null {
  if (OUT_OF_MEMORY.test(message)) return "allocation";
  if (WANTS_HOST.test(message) || WANTS_OTHER_GENERATOR.test(message)) return "device";
  if (call.operands.length === 0 || NOT_ABOUT_TENSORS.test(message)) return null;
  if (ABOUT_VALUES.test(message)) return null;
  const devices = new Set(placedOperands(call).map(({ value }) => value.device));
  if (devices.size > 1 && ABOUT_DEVICES.test(message)) return "device";
  if (ABOUT_INDICES.test(message)) return "index";
  if (ABOUT_DTYPES.test(message)) return "dtype";
  return ABOUT_SHAPES.test(message) ? "shape" : null;
}

/** Null where the script ended well, or on an error of another kind. */
export function failureIn(trace: Trace, ...kinds: FailureKind[]): Failure | null {
  const exception = failureOf(trace);
  const call = exception && !trace.deviceFault && failedCallIn(trace);
  if (!call || COMPARISONS.test(call.callee)) return null;
  const message = (call.op?.raised ?? exception).message.split("\n")[0].replace(/^aten\S+: /, "");
  const kind = kindOf(call, message);
  return kind && kinds.includes(kind) ? { ...call, kind, message } : null;
}
