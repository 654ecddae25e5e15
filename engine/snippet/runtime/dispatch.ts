/** Every op of the API goes through `dispatch`. */
import type { Tensor } from "../api/tensor";
import { floatArgument, intArgument } from "../../trace/arguments";
import type { Argument } from "../../trace/events";
import { isAutocasting, runningNode } from "../autograd/modes";
import type { Call } from "../autograd/nodes";
import { autocastArguments } from "../autograd/precision";
import { recordOp } from "../autograd/recording";
import { parseName } from "../autograd/table";
import { chosenGenerator } from "./drawing";
import { ask } from "./engine";
import { userFrames } from "./frames";
import { FloatScalar, handleOf, isTensor, shown, tensorFor } from "./handles";

/** A whole number is Python's `int`, and `undefined` is None. */
export type OpArgument =
  | Tensor
  | FloatScalar
  | number
  | bigint
  | boolean
  | string
  | null
  | undefined
  | readonly OpArgument[];

/** Those that are `undefined` are left out. */
export type Keywords = Readonly<Record<string, OpArgument>>;

export interface Returned {
  outputs: (Tensor | null)[];
  /** A number is Python's `float`, and a bigint its `int`. */
  scalar?: number | bigint | boolean;
}

function encodeNumber(value: number): Argument {
  const isWhole = Number.isInteger(value) && Math.abs(value) < 2 ** 63 && !Object.is(value, -0);
  return isWhole ? intArgument(value) : floatArgument(value);
}

function encode(argument: OpArgument, name: string, inputs: Map<number, Tensor>): Argument {
  if (argument === undefined || argument === null) return null;
  if (typeof argument === "number") return encodeNumber(argument);
  if (typeof argument === "bigint") return intArgument(argument);
  if (typeof argument === "string" || typeof argument === "boolean") return argument;
  if (argument instanceof FloatScalar) return floatArgument(argument.value);
  if (Array.isArray(argument)) return Array.from(argument, (item) => encode(item, name, inputs));
  if (!isTensor(argument)) {
    throw new TypeError(`${name} takes tensors, numbers and arrays, not ${shown(argument)}.`);
  }
  const { id } = handleOf(argument);
  inputs.set(id, argument);
  return { tensor: id };
}

function decodeScalar(scalar: Argument | undefined): Returned["scalar"] {
  if (typeof scalar === "boolean") return scalar;
  if (typeof scalar === "number") return BigInt(scalar);
  if (typeof scalar !== "object" || scalar === null) return undefined;
  if ("float" in scalar) return Number(scalar.float);
  return "int" in scalar ? BigInt(scalar.int) : undefined;
}

function send(name: string, { args, kwargs, frames, forward }: Call): Returned {
  const inputs = new Map<number, Tensor>();
  const keywords = Object.entries(kwargs).filter(([, argument]) => argument !== undefined);
  const node = runningNode.current;
  const { index, outputs, scalar } = ask("op", {
    name,
    args: args.map((argument) => encode(argument, name, inputs)),
    kwargs: Object.fromEntries(keywords.map(([key, given]) => [key, encode(given, name, inputs)])),
    frames,
    generator: chosenGenerator.id,
    ...(node && { backward: { node: node.name, forward: node.forward.index ?? null } }),
    ...(isAutocasting.current && { autocast: true }),
  }).body;
  forward.index = index;
  return {
    outputs: outputs.map((handle) => handle && tensorFor(handle, inputs.get(handle.id))),
    scalar: decodeScalar(scalar),
  };
}

/** Runs one ATen overload, such as "aten.add.Tensor": through autocast, autograd and the engine. */
export function dispatch(
  name: string,
  args: readonly OpArgument[],
  kwargs: Keywords = {},
): Returned {
  const op = parseName(name);
  const cast = op.isInPlace ? null : autocastArguments(op.op, args, kwargs);
  const frames = runningNode.current?.forward.frames ?? userFrames();
  const call = { ...op, args: cast ?? args, kwargs, frames, forward: { frames } };
  return recordOp(call, () => send(name, call));
}

/** Dispatches an overload that returns one tensor. Its name is given without "aten.". */
export function aten(overload: string, args: readonly OpArgument[], kwargs?: Keywords): Tensor {
  const [output] = dispatch(`aten.${overload}`, args, kwargs).outputs;
  if (!output) throw new Error(`aten.${overload} returned no tensor.`);
  return output;
}
