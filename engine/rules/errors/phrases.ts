/** How a finding speaks of a call's arguments and of their histories. */
import type { ChainLink } from "../../protocol";
import type { Op, Site, Trace, Value } from "../../trace/trace";
import { isView, shortName } from "../evidence/dataflow";
import { lineKey, lineText } from "../evidence/places";
import { linkAt } from "../evidence/wording";
import type { Failure, Operand, TensorCall } from "./failure";
import { type History, makesLayer, walkBack } from "./origins";

const MOST_OPERANDS = 4;
const MOST_LINKS_BETWEEN = 3;

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The fields of a finding that stands on this op, or on a call that had none. */
export function standingAt({ site, op }: { site: Site; op: Op | null }) {
  return { file: site.file, line: site.line, op: op?.index ?? null };
}

export function attributeName(trace: Trace, value: Value): string | undefined {
  const isHeld = (id: number) => trace.value(id).version?.storage === value.version?.storage;
  return value.version
    ? trace.failedCall?.attributes.find((each) => isHeld(each.value))?.name
    : undefined;
}

/** The user's name, looking through the views and casts that the call itself made. */
export function userName(trace: Trace, value: Value, site: Site): string | undefined {
  const isInside = (op: Op) => op.site === site && (isView(op) || op.autocast);
  const inside = walkBack(trace, value, ({ op }) => (isInside(op) ? op.inputs[0] : undefined));
  const sources = inside.flatMap(({ op }) => (isInside(op) ? op.inputs.slice(0, 1) : []));
  const names = [value, ...sources.reverse()].map((each) => trace.storages.nameOf(each));
  return names.find((name) => name !== undefined) ?? attributeName(trace, value);
}

/** "`target` (`labels`)". */
export function operandText(trace: Trace, { site }: TensorCall, operand: Operand): string {
  const { parameter, value } = operand;
  const name = userName(trace, value, site);
  if (/ /.test(parameter)) return name ? `\`${name}\`` : parameter;
  return name && name !== parameter ? `\`${parameter}\` (\`${name}\`)` : `\`${parameter}\``;
}

/** "`addmm`", with the layer that ran it. */
function calleeText({ callee, op }: TensorCall): string {
  const layer = op?.scope?.library && op.scope.module;
  if (!layer || layer.class === callee) return `\`${callee}\``;
  return `\`${callee}\` in \`${layer.class}\``;
}

/** With its line, unless the finding stands there. */
export function callText(call: TensorCall, here: Site): string {
  const where = lineKey(call.site) === lineKey(here) ? "" : ` on ${lineText(call.site, here)}`;
  return calleeText(call) + where;
}

/** "`self` is float32 and `other` is int64". */
export function operandsText(
  trace: Trace,
  call: TensorCall,
  describe: (value: Value) => string,
  operands = call.operands,
): string {
  const clauses = operands
    .slice(0, MOST_OPERANDS)
    .map((operand) => `${operandText(trace, call, operand)} is ${describe(operand.value)}`);
  return new Intl.ListFormat("en-GB").format(clauses);
}

/** What ran the op, as the subject of a sentence. */
export function makerText(trace: Trace, op: Op): string {
  if (op.autocast) return "autocast";
  if (makesLayer(trace, op)) return "the layer's constructor";
  const name = shortName(op);
  if (name.startsWith("lift_fresh")) return "the conversion from Python or NumPy data";
  if (name !== "to_copy") return `\`${name}\``;
  return op.results[0]?.dtype === op.inputs[0].dtype ? "the move" : "the cast";
}

/** The origin, and the last few lines that handed the tensor on. */
export function historyLinks(
  trace: Trace,
  call: TensorCall,
  history: History,
  first: string,
): ChainLink[] {
  if (history.length === 0) return [];
  const origin = history[0].op;
  const byLine = new Map(history.map(({ op }) => [lineKey(op.site), op]));
  for (const { site } of [origin, call]) byLine.delete(lineKey(site));
  const between = [...byLine.values()].slice(-MOST_LINKS_BETWEEN);
  return [
    linkAt(origin.site, first, origin),
    ...between.map((op) => linkAt(op.site, `${makerText(trace, op)} carries it on`, op)),
  ];
}

/** The call that raised and, for a backward op, the line that started the backward pass. */
export function failureLinks(trace: Trace, failure: Failure): ChainLink[] {
  const { site, op, message } = failure;
  const raises = linkAt(site, `${calleeText(failure)} raises: ${message}`, op ?? undefined);
  const { exception } = trace;
  if (!exception || exception.line === null || lineKey(exception) === lineKey(site))
    return [raises];
  const { file, line } = exception;
  return [raises, { op: null, file, line, message: "the error ends the script" }];
}

export function quoted({ message }: Failure): string {
  return `"${message.trim().replace(/\.$/, "")}"`;
}
