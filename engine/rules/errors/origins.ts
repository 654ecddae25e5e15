/** Walks back from a tensor to the op that gave it its dtype, its device or one of its sizes. */
import { sameShape } from "../../../kernels/layout";
import type { Op, Trace, Value } from "../../trace/trace";
import { isView, shortName } from "../evidence/dataflow";

export interface Step {
  readonly op: Op;
  readonly result: Value;
}

/** From the origin to the tensor. Empty for a tensor that no recorded op made. */
export type History = readonly Step[];

/** A loop can hand a tensor on for ever. Its first turns say no more than its last. */
const LONGEST_HISTORY = 20_000;

function makerOf(trace: Trace, value: Value): Step | null {
  if (value.producer) return { op: value.producer, result: value };
  // A literal or a NumPy array enters through an op that returns its argument.
  const lift = value.readers.find((op) => shortName(op).startsWith("lift_fresh"));
  if (lift) return { op: lift, result: value };
  // A write through a view gives the whole tensor a value that no op returned.
  const storage = value.version && trace.storages.byId.get(value.version.storage);
  const op = storage ? trace.ops[storage.op] : undefined;
  const result = op?.results.find(({ version }) => version?.storage === storage?.id);
  return op && result ? { op, result } : null;
}

/** `sourceOf` gives the input to go on with, or nothing at the origin. */
export function walkBack(
  trace: Trace,
  value: Value,
  sourceOf: (step: Step) => Value | undefined,
): History {
  const steps: Step[] = [];
  let step = makerOf(trace, value);
  while (step && steps.length < LONGEST_HISTORY) {
    steps.push(step);
    const source = sourceOf(step);
    const earlier: Step | null = source ? makerOf(trace, source) : null;
    step = earlier && earlier.op.index < step.op.index ? earlier : null;
  }
  return steps.reverse();
}

export function historyOf(trace: Trace, value: Value, property: "dtype" | "device"): History {
  return walkBack(trace, value, ({ op }) => {
    const alike = op.inputs.filter((input) => input[property] === value[property]);
    return alike.find(({ shape }) => shape.length > 0) ?? alike[0];
  });
}

function matchingDim({ op, result }: Step, dim: number): { input: Value; dim: number } | undefined {
  const size = result.shape[dim];
  const mayMove = isView(op) || /convolution|embedding/.test(op.name);
  const candidates = [
    ...op.inputs.map((input) => ({ input, dim: dim + input.shape.length - result.shape.length })),
    ...op.inputs.map((input) => ({ input, dim })),
    ...(mayMove ? op.inputs.map((input) => ({ input, dim: input.shape.indexOf(size) })) : []),
  ];
  return candidates.find((each) => each.input.shape[each.dim] === size);
}

/** Of one dimension's size or, with null, of the whole shape. */
export function sizeHistoryOf(trace: Trace, value: Value, dim: number | null): History {
  if (dim === null) {
    return walkBack(trace, value, ({ op, result }) =>
      op.inputs.find(({ shape }) => sameShape(shape, result.shape)),
    );
  }
  let followed = dim;
  return walkBack(trace, value, (step) => {
    const match = matchingDim(step, followed);
    followed = match?.dim ?? followed;
    return match?.input;
  });
}

/** Whether a layer's constructor ran this op to make a parameter or a buffer. */
export function makesLayer(trace: Trace, op: Op | undefined): boolean {
  if (!op || op.inputs.length > 0) return false;
  if (trace.start.language === "python") {
    const { file = "", function: caller } = op.scope?.library ?? {};
    return file.startsWith("torch/nn/modules/") && caller === "__init__";
  }
  const isWrapped = (reader: Op) => shortName(reader) === "detach" && reader.site === op.site;
  return op.results.some(({ readers }) => readers.some(isWrapped));
}

/** Whether a module's `to`, `cuda`, `half` or the like ran this op. */
export function convertsModule(op: Op | undefined): boolean {
  const isInModule = op?.scope?.library?.file === "torch/nn/modules/module.py";
  return isInModule && shortName(op) === "to_copy";
}

/** The tensor itself, before any views, casts, moves and initialisers. */
export function identityOf(trace: Trace, value: Value): History {
  return walkBack(trace, value, ({ op }) =>
    isView(op) || op.writes.length > 0 || shortName(op) === "to_copy" ? op.inputs[0] : undefined,
  );
}

export function isLayerTensor(trace: Trace, value: Value): boolean {
  return makesLayer(trace, identityOf(trace, value).at(0)?.op);
}

/** A conversion that would have mended the tensor, and whose result the script let go. */
export function droppedConversion(
  trace: Trace,
  history: History,
  mends: (converted: Value) => boolean,
): Op | undefined {
  const isDropped = (result: Value) =>
    result.readers.length === 0 &&
    trace.storages.nameOf(result) === undefined &&
    !trace.observations.some(({ value }) => value === result) &&
    !trace.failedCall?.arguments.some(({ value }) => value === result.id);
  return history
    .flatMap(({ result }) => result.readers)
    .findLast(
      (op) =>
        shortName(op) === "to_copy" &&
        !op.autocast &&
        !op.scope?.library &&
        op.results.some((result) => mends(result) && isDropped(result)),
    );
}
