/** Why an op has no finite answer, and what to do about it. */
import { elementCount } from "../../../kernels/layout";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { baseName } from "../evidence/dataflow";
import type { Birth } from "./births";
import { nonFiniteReadBy } from "./contents";

export interface Explanation {
  /** Empty where the evidence shows no reason. */
  readonly reason: string;
  readonly fix: string;
}

const DIVISION: Explanation = {
  reason: "The divisor is 0.",
  fix: "Keep the divisor away from 0, as with `clamp_min(1e-6)` for a norm or `clamp_min(1)` for a count.",
};
const MASKED_ROW: Explanation = {
  reason: "A row that is -inf throughout, as when every position is masked, has no softmax.",
  fix: "Leave one position of each row unmasked, or drop the empty rows before this step.",
};
const TOO_FEW = "Check the number of elements first, and skip or pad the case with too few.";

const BY_DOMAIN: [RegExp, Explanation][] = [
  [
    /^r?sqrt$/,
    {
      reason: "A root needs an input of 0 or more, and its reciprocal one above 0.",
      fix: "Clamp the input first, as with `clamp_min(1e-6)`.",
    },
  ],
  [
    /^(log(2|10|1p)?|xlogy)$/,
    {
      reason: "A logarithm is finite only above 0.",
      fix: "Clamp the input first, as with `clamp_min(1e-6)`, or work from logits with `log_softmax` or `logsigmoid`. For p·log(p), use `xlogy`.",
    },
  ],
  [
    /^(acos|asin|atanh|erfinv)$/,
    {
      reason: "Its input must lie between -1 and 1.",
      fix: "Clamp the input first: `clamp(-1 + 1e-6, 1 - 1e-6)` keeps the gradient finite too. Do it in float32.",
    },
  ],
  [/^acosh$/, { reason: "Its input must be 1 or more.", fix: "Use `clamp_min(1 + 1e-6)` first." }],
  [/^logit$/, { reason: "Its input must lie between 0 and 1.", fix: "Give `logit` an `eps`." }],
  [
    /^pow$/,
    {
      reason: "A negative base has no fractional power, and 0 no negative one.",
      fix: "Clamp the base, as with `clamp_min(1e-6)`, or raise `abs()` and put the sign back.",
    },
  ],
  [/^(div|addcdiv|reciprocal|fmod|remainder|floor_divide)$/, DIVISION],
];

const ANY_OP: Explanation = {
  reason: "",
  fix: "Look at this op's inputs, and keep them within the range in which it is defined.",
};

function ofInfinity({ op, operands }: Birth): Explanation {
  const name = baseName(op);
  const hasPositive = op.inputs.some(({ version }) => version?.statistics?.positiveInfinityCount);
  if (/softmax|logsumexp|attention|transformer/.test(name) && !hasPositive) return MASKED_ROW;
  if (name === "mul" && operands.some(({ number }) => number === 0)) {
    const fix = "Select with `where` or `masked_fill` in place of multiplying by 0.";
    return { reason: "0 times an infinity is NaN.", fix };
  }
  const fix = "Leave the infinite elements out of this step, or use a large finite value for them.";
  return { reason: "Its input holds infinities.", fix };
}

function ofDerivative(forward: Op): Explanation {
  const name = baseName(forward);
  const reason = `The derivative of \`${name}\` is not finite there.`;
  if (/^(sqrt|std|pow|.*norm|.*dist.*)$/.test(name)) {
    const fix =
      "Keep what is under the root or power above 0, as with `clamp_min(1e-12)` in float32. For a length, `norm` has a gradient of 0 at 0.";
    return { reason, fix };
  }
  const known = BY_DOMAIN.find(([names]) => names.test(name))?.[1];
  return {
    reason,
    fix: known?.fix ?? `Move the input of \`${name}\` off that point by an epsilon.`,
  };
}

export function explanationOf(analysis: Analysis, birth: Birth): Explanation {
  const { op } = birth;
  const forward = op.backward?.forward ?? null;
  if (nonFiniteReadBy(analysis, op).infinity && !/^(div|log)$/.test(baseName(op))) {
    return ofInfinity(birth);
  }
  if (forward !== null) return ofDerivative(analysis.trace.op(forward));
  const name = baseName(op);
  if (op.inputs.length > 0 && elementCount(op.inputs[0].shape) === 0) {
    return { reason: "Its input has no elements.", fix: TOO_FEW };
  }
  if (/^(std|var)/.test(name)) {
    const fix = `${TOO_FEW} Or set \`correction\` to 0.`;
    return { reason: "It divides by one less than the number of elements, which is 0.", fix };
  }
  if (name.startsWith("nll_loss")) {
    const fix = "Skip a batch with no target, or sum the loss and divide by a count of at least 1.";
    return { reason: "Every target is ignored or has no weight, so the mean is 0/0.", fix };
  }
  if (birth.operands.some(({ number }) => !Number.isFinite(number))) return ofInfinity(birth);
  return BY_DOMAIN.find(([names]) => names.test(name))?.[1] ?? ANY_OP;
}
