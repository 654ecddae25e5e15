/** What a finding says of a broadcast. */
import { elementCount } from "../../../kernels/layout";
import { roundedText } from "../../inspect/number-text";
import { formatShape } from "../../ops/lowering/views";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { shortName } from "../evidence/dataflow";
import { lineText } from "../evidence/places";
import type { Crossing } from "./crossings";
import { isLibraryLoss } from "./op-kinds";
import type { Misalignment } from "./wrong-axis";

export interface Words {
  /** The first link of the chain. */
  readonly cause: string;
  readonly text: string;
  readonly fix: string;
}

function operandText({ trace }: Analysis, value: Value): string {
  const name = trace.storages.nameOf(value);
  return name ? `\`${name}\` ${formatShape(value.shape)}` : formatShape(value.shape);
}

export function crossingWords(
  analysis: Analysis,
  crossing: Crossing,
  misuse: readonly Op[],
): Words {
  const { op, column, flat, shape } = crossing;
  const name = isLibraryLoss(op) ? (op.scope?.library?.function ?? shortName(op)) : shortName(op);
  const operands = `${operandText(analysis, column)} against ${operandText(analysis, flat)}`;
  const cause = `\`${name}\` broadcast ${operands} into ${formatShape(shape)}`;
  const [all, matched] = [shape, flat.shape].map((each) => roundedText(elementCount(each)));
  const last = misuse[misuse.length - 1];
  const total =
    last === op
      ? ""
      : ` \`${shortName(last)}\` on ${lineText(last.site, op.site)} reduces them, which hides the shape.`;
  const unit = column.shape.lastIndexOf(1);
  const fix =
    column.shape.length === flat.shape.length + 1
      ? `Give both the same shape: \`.squeeze(${unit})\` on the ${formatShape(column.shape)} tensor, or \`.unsqueeze(${unit})\` on the ${formatShape(flat.shape)} one.`
      : `Reshape the ${formatShape(flat.shape)} tensor to ${formatShape(column.shape)}.`;
  const pairs = `Only ${matched} of those ${all} elements pair a sample with itself.`;
  return { cause, text: `Every sample meets every other. ${cause}. ${pairs}${total}`, fix };
}

export function misalignmentWords(analysis: Analysis, found: Misalignment): Words {
  const { op, reduction, reduced, whole, belongsTo, laidAlong } = found;
  const source = `\`${shortName(reduction)}\` on ${lineText(reduction.site, op.site)}`;
  const belongs = `${source} gave ${operandText(analysis, reduced)}, with a value for each index of axis ${belongsTo} of ${operandText(analysis, whole)}`;
  const cause = `\`${shortName(op)}\` laid those values along axis ${laidAlong}`;
  const text = `Broadcast along the wrong axis. ${belongs}. ${cause}, and nothing raised because both axes have length ${whole.shape[laidAlong]}.`;
  const option = analysis.trace.start.language === "python" ? "keepdim=True" : "keepdim: true";
  return { cause, text, fix: `Pass \`${option}\` to ${source}.` };
}
