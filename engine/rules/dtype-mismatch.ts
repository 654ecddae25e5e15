/** A call that refused a tensor's dtype, and a loss that was given two float dtypes. */
import { dtypes, isFloat } from "../../kernels/dtype";
import type { Op, Site, Trace, Value } from "../trace/trace";
import type { Rule, Suspicion } from "./analysis";
import { callOf, type Failure, failureIn, type TensorCall } from "./errors/failure";
import { type OddDtype, oddDtypeIn } from "./errors/odd-dtype";
import { droppedConversion, type History, isLayerTensor, type Step } from "./errors/origins";
import {
  attributeName,
  callText,
  failureLinks,
  historyLinks,
  makerText,
  operandsText,
  quoted,
  standingAt,
  userName,
} from "./errors/phrases";
import { shortName } from "./evidence/dataflow";
import { bySteps, repeatsOf } from "./evidence/loops";
import { lineText } from "./evidence/places";
import { blame, linkAt } from "./evidence/wording";
import { PROMOTES } from "./precision/promoted-failure";

const LOSSES = /_loss\.|binary_cross_entropy(_with_logits)?\./;
/** These reach the trace as their arithmetic. */
const COMPOSITE_LOSSES = /^(l1_loss|kl_div)$/;

function castText(trace: Trace, dtype: string): string {
  return trace.start.language === "python" ? `.to(torch.${dtype})` : `.to("${dtype}")`;
}

/** The last op that widened a float tensor to this dtype, because another input had it. */
function promotionIn(history: History): Op | undefined {
  const widens = ({ op, result }: Step) => {
    const isNarrower = ({ dtype }: Value) =>
      isFloat(dtype) && isFloat(result.dtype) && dtypes[dtype].bytes < dtypes[result.dtype].bytes;
    const isInherited = op.inputs.some(({ dtype }) => dtype === result.dtype);
    return op.writes.length === 0 && isInherited && op.inputs.some(isNarrower);
  };
  return history.findLast(widens)?.op;
}

/** Integers that became floats by meeting one, where the call wants integers. */
function lostIntegersIn({ history, wanted }: OddDtype): Op | undefined {
  const promotes = ({ op, result }: Step) =>
    PROMOTES.test(shortName(op)) &&
    isFloat(result.dtype) &&
    op.inputs.some(({ dtype }) => dtype.includes("int"));
  return wanted.includes("int") ? history.slice(1).find(promotes)?.op : undefined;
}

function originText(trace: Trace, { operand, history }: OddDtype, here: Site) {
  const origin = history.at(0)?.op;
  if (!origin) return "";
  const source = `${makerText(trace, origin)} on ${lineText(origin.site, here)}`;
  return ` The ${operand.value.dtype} comes from ${source}.`;
}

function originLinks(trace: Trace, call: TensorCall, { operand, history }: OddDtype) {
  const maker = history.length > 0 ? makerText(trace, history[0].op) : "";
  return historyLinks(trace, call, history, `${maker} gives ${operand.value.dtype}`);
}

function fixOf(trace: Trace, call: TensorCall, { operand, wanted, history }: OddDtype): string {
  const name = userName(trace, operand.value, call.site);
  const cast = `\`${name ?? ""}${castText(trace, wanted)}\``;
  const origin = history.at(0);
  if (origin?.op.autocast)
    return `Cast it first, ${cast}. Inside an autocast block, most losses and layers do so themselves.`;
  if (isLayerTensor(trace, operand.value)) {
    return `Call \`${castText(trace, wanted)}\` on the layer, or cast its input to ${operand.value.dtype}.`;
  }
  const attribute = origin && attributeName(trace, origin.result);
  if (!attribute || !isFloat(origin.result.dtype)) return `Make it ${wanted}, or cast it: ${cast}.`;
  return `Make \`${attribute}\` ${wanted}. A module casts its buffers with it, so use \`register_buffer\`.`;
}

/** Autocast and arithmetic give the dtypes that they should. The call then lacks a cast. */
function causeOf({ history, clashes, operand }: OddDtype): Op | undefined {
  const origin = history.at(0)?.op;
  if (!origin || origin.autocast) return undefined;
  if (!clashes && isFloat(operand.value.dtype)) return undefined;
  const isChosen = origin.inputs.length === 0 || /^(to_copy|lift_fresh)/.test(shortName(origin));
  const isSurprise = /^(div|true_divide)$/.test(shortName(origin));
  return promotionIn(history) ?? (isChosen || isSurprise ? origin : undefined);
}

function refusal(trace: Trace, failure: Failure): Suspicion {
  const odd = oddDtypeIn(trace, failure);
  const dropped = droppedConversion(trace, odd.history, ({ dtype }) => dtype === odd.wanted);
  const lostIntegers = lostIntegersIn(odd);
  // `silent-promotion` has the better account of those, and this finding folds under it.
  const cause = dropped ?? (lostIntegers ? undefined : causeOf(odd));
  const here = (cause ?? failure).site;
  const operands = operandsText(trace, failure, ({ dtype }) => dtype);
  const call = callText(failure, here);
  const lost = `the cast to ${odd.wanted} returns a new tensor, which is dropped`;
  const reason = dropped ? ` Here ${lost}.` : originText(trace, odd, here);
  const promotion = lostIntegers ?? promotionIn(odd.history);
  return {
    rule: "dtype-mismatch",
    severity: "error",
    ...(cause ? blame(cause) : standingAt(failure)),
    message: `Wrong dtype. ${call} raises ${quoted(failure)}: ${operands}.${reason}`,
    fix: dropped
      ? `Assign the result of \`${castText(trace, odd.wanted)}\`: a cast never changes a tensor in place.`
      : fixOf(trace, failure, odd),
    chain: [
      ...originLinks(trace, failure, odd),
      ...(dropped ? [linkAt(dropped.site, lost, dropped)] : []),
      ...failureLinks(trace, failure),
    ],
    spoils: failure.op ? [failure.op] : [],
    follows: promotion ? [promotion] : [],
  };
}

function compositeLossOf({ scope }: Op): string | undefined {
  const isLoss = scope?.library?.file === "torch/nn/functional.py";
  return isLoss ? COMPOSITE_LOSSES.exec(scope.library?.function ?? "")?.[0] : undefined;
}

function isMixedLoss(op: Op): boolean {
  if (op.backward || !op.finished || op.inputs.length < 2) return false;
  const [first, second] = op.inputs;
  if (first.dtype === second.dtype || !isFloat(first.dtype) || !isFloat(second.dtype)) {
    return false;
  }
  return LOSSES.test(op.name) || compositeLossOf(op) !== undefined;
}

/** `failure` is what the loss's backward pass raised, if it did. */
function mixedLoss(trace: Trace, ops: Op[], failure: Failure | null): Suspicion {
  const [op] = ops;
  const whole = callOf(trace, op);
  const callee = compositeLossOf(op) ?? whole.callee;
  const call = { ...whole, callee, operands: whole.operands.slice(0, 2) };
  const odd = oddDtypeIn(trace, call);
  const operands = operandsText(trace, call, ({ dtype }) => dtype);
  const outcome = failure
    ? `The backward pass then raises ${quoted(failure)}.`
    : "That passes here, but raises in the backward pass on other releases and devices.";
  return {
    rule: "dtype-mismatch",
    severity: failure ? "error" : "warning",
    ...blame(op),
    message: `Mixed dtypes in a loss. In \`${callee}\`, ${operands}.${originText(trace, odd, op.site)} ${outcome}`,
    fix: fixOf(trace, call, odd),
    chain: [
      ...originLinks(trace, call, odd),
      linkAt(op.site, operands, op),
      ...(failure ? failureLinks(trace, failure) : []),
    ],
    repeats: repeatsOf(trace, ops),
    spoils: ops,
  };
}

export const dtypeMismatch: Rule = async ({ trace, ops }) => {
  const failure = failureIn(trace, "dtype");
  const losses = bySteps(ops.filter(isMixedLoss));
  const forward = failure?.op?.backward?.forward;
  const failed = losses.findLast((step) =>
    failure?.op ? step.some(({ index }) => index === forward) : failure?.callee === "backward",
  );
  const findings = losses.map((step) => mixedLoss(trace, step, step === failed ? failure : null));
  return failure && !failed ? [refusal(trace, failure), ...findings] : findings;
};
