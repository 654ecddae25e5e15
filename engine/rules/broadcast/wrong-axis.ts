/** A reduction without `keepdim` whose result lines up with another axis of the same length. */
import { sameShape } from "../../../kernels/layout";
import type { Op, Value } from "../../trace/trace";
import { shortName } from "../evidence/dataflow";
import { combines, isElementwise, reducedAxes, reduces, reshapes } from "./op-kinds";

const MOST_TRACED = 64;
const LONGEST_DETOUR = 6;

export interface Misalignment {
  readonly op: Op;
  readonly reduction: Op;
  readonly reduced: Value;
  readonly whole: Value;
  /** The axis of `whole` that the reduced values belong to, and the one that they were laid along. */
  readonly belongsTo: number;
  readonly laidAlong: number;
}

type Axis = readonly [Value, number];

/** The axes of the producer's inputs that this axis runs along. */
function parentsOf([value, axis]: Axis): Axis[] {
  const op = value.producer;
  if (!op || op.backward || op.inputs.length === 0) return [];
  const [first] = op.inputs;
  const name = shortName(op);
  const rank = value.shape.length;
  if (/^(add)?b?mm$/.test(name)) {
    return [[op.inputs[op.inputs.length - (axis === rank - 1 ? 1 : 2)], axis]];
  }
  if (reduces(op) && op.inputs.length === 1) {
    const gone = first.shape.length === rank ? [] : reducedAxes(op);
    const kept = first.shape.map((_, each) => each).filter((each) => !gone.includes(each));
    return [[first, kept[axis]]];
  }
  if (first.version === value.version) {
    const same = first.shape.findIndex(
      (size, each) => size === value.shape[axis] && first.strides[each] === value.strides[axis],
    );
    return same < 0 ? [] : [[first, same]];
  }
  if (!isElementwise(op) && !/softmax|layer_norm|cumsum|tri[lu]/.test(name)) return [];
  return op.inputs
    .map((input): Axis => [input, axis - rank + input.shape.length])
    .filter(([input, each]) => input.shape[each] === value.shape[axis]);
}

function ancestryOf(start: Axis): Set<string> {
  const keys = new Set<string>();
  const queue = [start];
  for (const each of queue) {
    const key = `${each[0].id} ${each[1]}`;
    if (keys.has(key) || keys.size >= MOST_TRACED) continue;
    keys.add(key);
    queue.push(...parentsOf(each));
  }
  return keys;
}

/** Null too where the script also gives the result an axis, as in `d[:, None] * a * d`. */
function reductionBehind(reduced: Value): Op | null {
  let value: Value | undefined = reduced;
  for (let steps = 0; value?.producer && steps < LONGEST_DETOUR; steps++) {
    const op: Op = value.producer;
    if (value.readers.some((reader) => reshapes(reader) && !reader.backward)) return null;
    if (reduces(op) && op.inputs[0].shape.length > value.shape.length) return op;
    if (!isElementwise(op)) return null;
    value = op.inputs.find((input) => sameShape(input.shape, reduced.shape));
  }
  return null;
}

/** From shapes and the nearest producers alone. */
export function mayMisalign(op: Op): boolean {
  if (op.inputs.length !== 2 || op.backward || !op.finished) return false;
  const [reduced, whole] = byRank(op);
  const rank = reduced.shape.length;
  if (rank === 0 || rank === whole.shape.length || !combines(op)) return false;
  return new Set(whole.shape).size < whole.shape.length && reductionBehind(reduced) !== null;
}

function byRank(op: Op): Value[] {
  return op.inputs.toSorted((a, b) => a.shape.length - b.shape.length);
}

export function misalignmentAt(op: Op): Misalignment | null {
  const [reduced, whole] = byRank(op);
  const reduction = reductionBehind(reduced);
  if (!reduction) return null;
  for (const [axis, size] of reduced.shape.entries()) {
    const laidAlong = axis + whole.shape.length - reduced.shape.length;
    if (size === 1 || whole.shape[laidAlong] !== size) continue;
    const own = ancestryOf([reduced, axis]);
    const isRelated = (other: number) =>
      whole.shape[other] === size && [...ancestryOf([whole, other])].some((key) => own.has(key));
    if (isRelated(laidAlong)) continue;
    const belongsTo = whole.shape.findIndex((_, other) => isRelated(other));
    if (belongsTo >= 0) return { op, reduction, reduced, whole, belongsTo, laidAlong };
  }
  return null;
}
