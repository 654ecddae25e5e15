/** A tensor that each turn of a loop computes from its own last value. */
import { sameShape } from "../../../kernels/layout";
import { tensorIds } from "../../trace/arguments";
import type { Op, Trace, Value } from "../../trace/trace";
import { baseName, writersOf, writtenBy } from "../evidence/dataflow";
import { isJudged, largestMagnitude } from "./numbers";

export const UPDATES =
  /^(add|sub|lerp|addcmul|addcdiv|mul|index_add|scatter_add|index_put|index_put_impl|fused_(sgd|adamw?))$/;
const CARRIES = /^(div|copy|to_copy|clone)$/;
const LONGEST_TURN = 5;
const LARGEST_DROP = 1000;

export interface Turn {
  readonly before: Value;
  readonly after: Value;
  /** From the update back to the op that read `before`. */
  readonly ops: readonly Op[];
}

/** The result through which the value's elements were written, if it is one op's whole result. */
export function asWritten(value: Value): Value | undefined {
  const writers = writersOf(value);
  if (writers.length !== 1) return undefined;
  return writers[0].results.find(
    ({ version, shape, offset }) =>
      version?.storage === value.version?.storage &&
      offset === value.offset &&
      sameShape(shape, value.shape),
  );
}

/** A foreach op computes each result from the same place in its lists. */
export function operandsOf(trace: Trace, op: Op, result: Value): readonly Value[] {
  if (op.results.length === 1) return baseName(op) === "copy" ? op.inputs.slice(1) : op.inputs;
  const slot = op.results.indexOf(result);
  const items = op.args.map((list) => (Array.isArray(list) ? (list.at(slot) ?? null) : null));
  return tensorIds(items).map((id) => trace.value(id));
}

function turnEndingIn(trace: Trace, after: Value, step: ReadonlySet<Op>): Turn | null {
  // A small difference of large tensors is computed afresh from them, not carried.
  const largest = LARGEST_DROP * (largestMagnitude(after) ?? Infinity);
  const paths = [{ value: after, ops: [after.version?.op as Op] }];
  for (const { value, ops } of paths) {
    for (const operand of operandsOf(trace, ops[ops.length - 1], value)) {
      const before = sameShape(operand.shape, after.shape) ? asWritten(operand) : undefined;
      const writer = before?.version?.op;
      if (!before || !writer) continue;
      if ((largestMagnitude(before) ?? 0) > largest) continue;
      if (step.has(writer)) return { before, after, ops };
      const name = baseName(writer);
      if (ops.length < LONGEST_TURN && (UPDATES.test(name) || CARRIES.test(name))) {
        paths.push({ value: before, ops: [...ops, writer] });
      }
    }
  }
  return null;
}

/** The turns of each tensor that a step updates, the latest tensor first. */
export function statesOf(trace: Trace, step: readonly Op[]): Turn[][] {
  const members = new Set(step);
  const seen = new Set<Value>();
  const states: Turn[][] = [];
  for (const last of step.toReversed().flatMap(writtenBy)) {
    if (seen.has(last) || !isJudged(last.dtype)) continue;
    const turns: Turn[] = [];
    let turn = turnEndingIn(trace, last, members);
    while (turn && !seen.has(turn.before)) {
      turns.push(turn);
      seen.add(turn.before);
      turn = turnEndingIn(trace, turn.before, members);
    }
    if (turns.length > 0) states.push(turns.reverse());
  }
  return states;
}
