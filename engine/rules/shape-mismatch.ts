/** A call that refused its tensors' shapes, or an index outside them. */
import { elementCount, sameShape } from "../../kernels/layout";
import { formatShape } from "../ops/lowering/views";
import type { ChainLink } from "../protocol";
import type { Op, Trace } from "../trace/trace";
import type { Rule, Suspicion } from "./analysis";
import { type BadIndex, badIndexIn } from "./errors/bad-index";
import { type Clash, clashOf, type Side } from "./errors/clashes";
import { type Failure, failureIn } from "./errors/failure";
import { type History, sizeHistoryOf } from "./errors/origins";
import {
  callText,
  capitalised,
  failureLinks,
  historyLinks,
  makerText,
  operandsText,
  operandText,
  quoted,
  standingAt,
} from "./errors/phrases";
import { type ShapeCause, shapeCauseOf } from "./errors/shape-causes";
import { unevenSqueezeIn } from "./errors/uneven-squeeze";
import { failureOf } from "./evidence/comparisons";
import { blame, linkAt } from "./evidence/wording";

const MOST_HISTORIES = 3;
const UNFIT_CHECKPOINT = /size mismatch for (\S+): copying a param .*?(\[.*?\]).*?(\[.*?\])/;

/** An op whose result is larger than each of its inputs, because they were broadcast. */
function outerBroadcastIn(history: History): Op | undefined {
  return history.find(
    ({ op, result }) =>
      /^aten\.(add|sub|mul|div|where|eq|ne|[lg][te])\./.test(op.name) &&
      op.inputs.every(({ shape }) => elementCount(shape) < elementCount(result.shape)),
  )?.op;
}

function sideLink(trace: Trace, failure: Failure, { operand, dim }: Side): ChainLink[] {
  const given = failure.operands[operand];
  const origin = sizeHistoryOf(trace, given.value, dim).at(0)?.op;
  if (!origin) return [];
  const { shape } = given.value;
  const what = dim === null ? `shape ${formatShape(shape)}` : `size ${shape[dim]}`;
  const message = `${makerText(trace, origin)} gives ${operandText(trace, failure, given)} its ${what}`;
  return [linkAt(origin.site, message, origin)];
}

function clashText(trace: Trace, failure: Failure, clash: Clash | null): string {
  if (!clash || clash[0].dim === null) return "";
  const [left, right] = clash.map(({ operand, dim }) => {
    const given = failure.operands[operand];
    return `dimension ${dim} of ${operandText(trace, failure, given)}`;
  });
  return ` ${capitalised(left)} has to fit ${right}.`;
}

function fixAtCall(failure: Failure, clash: Clash | null): string {
  if (/stride|contiguous/.test(failure.message))
    return "Use `reshape`, which copies where it must.";
  if (/^(view|reshape|unsafe_view)$/.test(failure.callee)) {
    const count = elementCount(failure.operands[0].value.shape);
    return `Ask for a shape of ${count} elements, and take its sizes from the tensor's own shape.`;
  }
  if (/scalar outputs/.test(failure.message))
    return "Reduce the loss to one number first, with `mean()`.";
  if (!clash) return "Give the call the shapes or the positions that its message asks for.";
  if (clash[0].dim === null) return "Add or remove a dimension, with `unsqueeze` or `squeeze`.";
  const [left, right] = clash.map(({ operand }) => failure.operands[operand].value.shape);
  const hasClassesLast = left.length > 2 && sameShape(left.slice(0, -1), right);
  if (hasClassesLast && /nll|entropy/i.test(failure.callee)) {
    return "The loss takes the classes in dimension 1: pass `logits.movedim(-1, 1)`.";
  }
  const fitsTransposed = /mm$|matmul/.test(failure.callee) && left.at(-1) === right.at(-1);
  if (fitsTransposed) return "Transpose the second tensor: `transpose(-2, -1)`.";
  return `Make the sizes ${left[clash[0].dim]} and ${right[clash[1].dim ?? 0]} agree, or line up other dimensions.`;
}

function refusal(trace: Trace, failure: Failure): Suspicion {
  const clash = clashOf(
    failure,
    failure.operands.map(({ value }) => value.shape),
  );
  const values = failure.operands.map(({ value }) => value);
  const all = [...new Set(values)]
    .slice(0, MOST_HISTORIES)
    .map((value) => ({ operand: values.indexOf(value), dim: null }));
  const sides = clash ?? all;
  const operands = sides.map(({ operand }) => failure.operands[operand]);
  const isAboutRank = clash ? clash[0].dim === null : /dim|\dD|size/i.test(failure.message);
  const cause: ShapeCause | null =
    (isAboutRank ? unevenSqueezeIn(trace, failure) : null) ??
    (clash && shapeCauseOf(trace, failure, clash));
  const here = (cause?.op ?? failure).site;
  const call = callText(failure, here);
  const shapes = operandsText(trace, failure, ({ shape }) => formatShape(shape), operands);
  const links = sides
    .flatMap((side) => sideLink(trace, failure, side))
    .filter(({ op }) => op !== cause?.op?.index);
  if (cause?.op) links.push(linkAt(here, cause.reason, cause.op));
  const reason = cause ? ` ${capitalised(cause.reason)}.` : clashText(trace, failure, clash);
  return {
    rule: "shape-mismatch",
    severity: "error",
    ...(cause?.op ? blame(cause.op) : standingAt(failure)),
    message: `Wrong shape. ${call} raises ${quoted(failure)}: ${shapes}.${reason}`,
    fix: cause?.fix ?? fixAtCall(failure, clash),
    chain: [...links.sort((a, b) => (a.op ?? 0) - (b.op ?? 0)), ...failureLinks(trace, failure)],
    spoils: failure.op ? [failure.op] : [],
    follows: operands.flatMap(
      ({ value }) => outerBroadcastIn(sizeHistoryOf(trace, value, null)) ?? [],
    ),
  };
}

function outOfRange(trace: Trace, failure: Failure, bad: BadIndex): Suspicion {
  const cause = bad.history.at(0)?.op;
  const call = callText(failure, (cause ?? failure).site);
  return {
    rule: "shape-mismatch",
    severity: "error",
    ...(cause ? blame(cause) : standingAt(failure)),
    message: `Index out of range. ${call} raises, because ${bad.text}.${cause ? ` Here ${bad.originText}.` : ""}`,
    fix: bad.fix,
    element: bad.element,
    chain: [
      ...historyLinks(trace, failure, bad.history, bad.originText),
      ...failureLinks(trace, failure),
    ],
    spoils: failure.op ? [failure.op] : [],
  };
}

/** `load_state_dict` compares shapes itself, and runs no op on a tensor that does not fit. */
function unfitCheckpoint(trace: Trace): Suspicion[] {
  const exception = failureOf(trace);
  const match = exception && UNFIT_CHECKPOINT.exec(exception.message);
  if (!match) return [];
  const [, name, saved, own] = match;
  const place = { file: exception.file, line: exception.line, op: null };
  const reason = `\`${name}\` is ${saved} in the checkpoint and ${own} in the model`;
  return [
    {
      rule: "shape-mismatch",
      severity: "error",
      ...place,
      message: `Wrong shape. \`load_state_dict\` raises, because ${reason}.`,
      fix: "Make the model with the checkpoint's sizes, or delete that entry and pass `strict=False`.",
      chain: [{ ...place, message: reason }],
    },
  ];
}

export const shapeMismatch: Rule = async (analysis) => {
  const { trace } = analysis;
  const failure = failureIn(trace, "shape", "index");
  if (!failure) return unfitCheckpoint(trace);
  const bad = failure.kind === "index" && badIndexIn(analysis, failure);
  return [bad ? outOfRange(trace, failure, bad) : refusal(trace, failure)];
};
