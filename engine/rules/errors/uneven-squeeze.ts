/** A `squeeze` that drops one more dimension in some turns, as with a last batch of one sample. */
import { formatShape } from "../../ops/lowering/views";
import type { Op, Trace } from "../../trace/trace";
import { shortName } from "../evidence/dataflow";
import type { Failure } from "./failure";
import type { ShapeCause } from "./shape-causes";

const MOST_TRACED = 5_000;

/** Nearest first. It stops at gradients, which would lead through the weights into earlier turns. */
function opsBehind({ operands }: Failure): Op[] {
  const behind = new Set(operands.flatMap(({ value }) => value.producer ?? []));
  for (const op of behind) {
    if (op.backward || behind.size > MOST_TRACED) continue;
    for (const { producer } of op.inputs) if (producer) behind.add(producer);
  }
  return [...behind];
}

function isSqueeze(op: Op): boolean {
  return shortName(op) === "squeeze" && op.finished && !op.backward && !op.scope?.library;
}

export function unevenSqueezeIn(trace: Trace, failure: Failure): ShapeCause | null {
  const squeezes = trace.ops.filter(isSqueeze);
  for (const op of opsBehind(failure).filter(isSqueeze)) {
    const [before, after] = [op.inputs[0].shape, op.results[0].shape];
    const other = squeezes.find(
      ({ site, name, inputs, results }) =>
        site === op.site &&
        name === op.name &&
        inputs[0].shape.length === before.length &&
        results[0].shape.length > after.length,
    );
    if (!other) continue;
    const [usual, usualResult] = [other.inputs[0].shape, other.results[0].shape];
    const dims = [...usual.keys()].filter((dim) => usual[dim] === 1);
    const named = dims.length === 1 ? dims[0] : `(${dims.join(", ")})`;
    return {
      op,
      reason: `\`squeeze\` turns ${formatShape(before)} into ${formatShape(after)}, with fewer dimensions than the ${formatShape(usualResult)} of another turn`,
      fix:
        dims.length > 0
          ? `Name the dimensions to drop: \`squeeze(${named})\`.`
          : "Drop the `squeeze`: it changes the shape only where a size happens to be 1.",
    };
  }
  return null;
}
