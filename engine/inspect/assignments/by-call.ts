/** An expression has an op's result as its value if its outermost call is what ran that op. */
import type { Op } from "../../trace/trace";
import { isPath, type Statement, textOf } from "../source/statements";
import type { Token } from "../source/tokens";

const CASTS = /^(to|type|typeas|half|float|double|bfloat16|int|long|short|bool|byte|cpu|cuda|gpu)$/;

/** Calls that end in an op of another name. Both are in lower case, without underscores. */
const LAST_OPS: [call: RegExp, op: RegExp][] = [
  [CASTS, /^tocopy$/],
  [/^(reshape|flatten|unflatten|viewas|reshapeas)$/, /^(view|unsafeview)$/],
  [/^(matmul|linear)$/, /^(mm|bmm|mv|dot|addmm|add|unsafeview|view)$/],
  [/^contiguous$/, /^clone$/],
  [/^chunk$/, /^split$/],
  [/^split$/, /^splitwithsizes$/],
  [/^narrow$/, /^slice$/],
  [/^square$/, /^pow$/],
  [/^norm$/, /^linalgvectornorm$/],
  [/^conv[123]d$/, /^convolution$/],
  [/^(tensor|astensor)$/, /^liftfresh$/],
  [/^(crossentropy|nllloss)$/, /^nlllossforward$/],
  [/^layernorm$/, /^nativelayernorm$/],
  [/^dropout$/, /^(nativedropout|mul)$/],
];

/** The call returns only the first of their results. */
const KEEPS_FOR_BACKWARD = /^(nlllossforward|nativelayernorm|nativedropout)$/;
const GIVES_A_LIST = /^(split|splitwithsizes|unbind)$/;

function plain(name: string): string {
  return name.replaceAll("_", "").toLowerCase();
}

/** Such as `a.b(…)[…].c(…)` or `(…).c(…)`: no operator or keyword applies to its result. */
function isChain(outline: Token[]): boolean {
  const form = outline.map(({ kind, text }) => (kind === "word" ? "w" : text)).join("");
  return /^(?:w|\(\))(?:\.w|\(\)|\[\])*\(\)$/.test(form);
}

function takesNoTensor(open: Token, { value }: Statement): boolean {
  return !value.slice(value.indexOf(open) + 1).some(({ text }) => text === "(" || text === "[");
}

function isRunBy(statement: Statement, opName: string): boolean {
  for (let outline = statement.outline; isChain(outline); outline = outline.slice(0, -4)) {
    const call = plain(outline[outline.length - 3].text);
    if (call === opName) return true;
    if (LAST_OPS.some(([calls, ops]) => calls.test(call) && ops.test(opName))) return true;
    // With nothing to do, these return the tensor that they are called on.
    const mayDoNothing = CASTS.test(call) || call === "contiguous";
    if (!mayDoNothing || !takesNoTensor(outline[outline.length - 2], statement)) break;
  }
  return false;
}

/** What the statement's right-hand side gave, if `op` is its last: one tensor, or a tuple's parts. */
export function resultsOfCall(statement: Statement, op: Op, unpacks: boolean): Op["outputs"] {
  const name = plain(op.name.split(".").at(1) ?? "");
  if (!isRunBy(statement, name)) return [];
  const outputs = KEEPS_FOR_BACKWARD.test(name) ? op.outputs.slice(0, 1) : op.outputs;
  const isTuple = outputs.length > 1 || GIVES_A_LIST.test(name);
  return isTuple === unpacks ? outputs : [];
}

/** `f(x, y)` or `model.forward(x)`, so the next frame on the stack is the function that it names. */
export function isOneCall({ outline, value }: Statement): boolean {
  const callee = outline.slice(0, -2);
  const isOwn = callee.length === 1 || callee.at(-1)?.text === "forward";
  const calls = value.filter(({ text }) => text === "(" || text === "=>");
  return isChain(outline) && isPath(callee) && isOwn && calls.length === 1;
}

/** Whether `next` only returns the variable that the line before it assigned. */
export function isReturnedBy(statement: Statement, next: Statement | undefined): boolean {
  if (statement.kind !== "assignment" || statement.unpacks || next?.kind !== "return") return false;
  return (
    next.firstLine === statement.lastLine + 1 && textOf(next.value) === statement.targets[0].name
  );
}
