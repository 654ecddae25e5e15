/** A finite value too large for its dtype became an infinity, and the script's results show it. */
import { isFloat } from "../../kernels/dtype";
import { floatFormats } from "../../kernels/float-format";
import { roundedText } from "../inspect/number-text";
import type { Trace } from "../trace/trace";
import type { Rule, Suspicion } from "./analysis";
import { baseName } from "./evidence/dataflow";
import { repeatsOf } from "./evidence/loops";
import { fatalOp } from "./evidence/outcomes";
import { lineText } from "./evidence/places";
import { blame, linkAt, opText, severityOf } from "./evidence/wording";
import type { Birth } from "./non-finite/births";
import { floatArgumentsOf } from "./non-finite/contents";
import { type Fault, faultsIn } from "./non-finite/faults";
import {
  chainTo,
  consequenceText,
  elementOf,
  inLanguageOf,
  operandsText,
  whereText,
} from "./non-finite/phrases";

function fixFor({ birth, growth }: Fault): string {
  const { op, dtype, recorded } = birth;
  const name = baseName(op);
  const wider = dtype === "float32" || dtype === "bfloat16" ? "float64" : "float32";
  const widen = dtype === "float64" ? "work with logarithms" : `do this step in ${wider}`;
  if (growth?.update) {
    const where = lineText(growth.update.site, op.site);
    return `Lower the learning rate of the update on ${where}, scale the inputs down, or clip the gradients.`;
  }
  if (growth) return `Rescale the values at each turn, take smaller steps, or ${widen}.`;
  if (/^(exp|sinh|cosh)/.test(name) && !op.backward) {
    return "Subtract the maximum before `exp`, or use `softmax`, `logsumexp` or `softplus`, which are safe. Otherwise clamp the exponent.";
  }
  if (op.backward) return `Lower the loss scale, as \`GradScaler\` does by itself, or ${widen}.`;
  if (/mm$|conv/.test(name)) {
    return `Scale an operand down before the product rather than after it, or ${widen}.`;
  }
  if (/prod$|det$/.test(name)) return "Add logarithms in place of multiplying.";
  const maskHint = recorded < 0 ? ` For a mask, use ${dtype}'s own least value, once.` : "";
  if (name.endsWith("copy")) {
    return `Scale or clamp the values before the cast, or keep them in a wider dtype.${maskHint}`;
  }
  if (dtype === "float64") return "Scale the values down first, or work with logarithms.";
  return `Do this step in ${wider}, and cast back once the values are small again.${maskHint}`;
}

function causeText(trace: Trace, birth: Birth): string {
  const { op, dtype, exact, recorded } = birth;
  const { max } = floatFormats[dtype];
  const limit = `${dtype}'s ${roundedText(max)}`;
  const [name, became] = [opText(trace, op), roundedText(recorded)];
  if (exact !== null && Math.abs(exact) <= max) {
    return `${name} gave ${became} in place of ${roundedText(exact)}${whereText(birth)}: a value inside it passed ${limit}`;
  }
  const from = baseName(op).endsWith("copy") ? "" : operandsText(birth);
  if (exact === null)
    return `${name} passed ${limit}, and made ${became}${from}${whereText(birth)}`;
  return `${name} made ${roundedText(exact)}${from}${whereText(birth)}, beyond ${limit}, so it became ${became}`;
}

function findingOf(trace: Trace, fault: Fault): Suspicion {
  const { birth, arrival, growth, spoils, turns } = fault;
  const cause = causeText(trace, birth);
  const history = growth
    ? ` The loop diverges: this result had grown from ${roundedText(growth.from)} to ${roundedText(growth.to)} over the ${growth.turns} runs before.`
    : "";
  const consequence = consequenceText(trace, arrival, birth.op);
  return {
    rule: "overflow",
    severity: severityOf(arrival),
    ...blame(birth.op),
    message: `${birth.dtype} overflow. ${cause}. ${consequence}${history}`,
    fix: inLanguageOf(trace, fixFor(fault)),
    chain: chainTo(trace, arrival, cause),
    element: elementOf(birth),
    repeats: repeatsOf(trace, turns),
    spoils,
  };
}

/** PyTorch refuses a constant that does not fit, such as a mask of -1e9 in float16. */
function refusedConstant(trace: Trace): Suspicion[] {
  const op = fatalOp(trace);
  if (!op || !/cannot be converted to .* without overflow/.test(op.raised?.message ?? ""))
    return [];
  const named = [op.kwargs.dtype, op.inputs.at(0)?.dtype, ...op.args];
  const dtype = named.find((each) => typeof each === "string");
  if (dtype === undefined || !isFloat(dtype)) return [];
  const { max } = floatFormats[dtype];
  const numbers = [...floatArgumentsOf(op), ...op.args.filter((each) => typeof each === "number")];
  const constant = numbers.find((number) => Math.abs(number) > max && Number.isFinite(number));
  if (constant === undefined) return [];
  const cause = `${opText(trace, op)} was given ${roundedText(constant)}, beyond ${dtype}'s ${roundedText(max)}`;
  const extreme = `torch.finfo(x.dtype).${constant < 0 ? "min" : "max"}`;
  const finding: Suspicion = {
    rule: "overflow",
    severity: "error",
    ...blame(op),
    message: `${dtype} overflow. ${cause}, which ends the script.`,
    fix: `Use a constant that fits the tensor's dtype: \`${extreme}\`.`,
    chain: [linkAt(op.site, cause, op)],
  };
  return [finding];
}

export const overflow: Rule = async (analysis) => {
  const { trace } = analysis;
  const faults = (await faultsIn(analysis)).filter(({ birth }) => birth.kind === "overflow");
  // Large values overflow in several places at once. Those that spoil the same result are one fault.
  const findings = faults.map((fault, i) => {
    const joined = faults
      .slice(0, i)
      .filter(({ spoils }) => fault.carriers.some((op) => spoils.has(op)));
    return { ...findingOf(trace, fault), follows: joined.map(({ birth }) => birth.op) };
  });
  return [...findings, ...refusedConstant(trace)];
};
