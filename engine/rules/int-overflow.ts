/** An integer result did not fit its dtype and wrapped round, and the script did not mean it to. */
import { coordinatesOf } from "../../kernels/layout";
import { elementText } from "../inspect/number-text";
import type { Op } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { bySteps, repeatsOf } from "./evidence/loops";
import type { Arrival } from "./evidence/outcomes";
import { atText, blame, chainOf, outcomeText, severityOf, shareText } from "./evidence/wording";
import { certainArrival, harmOfMending } from "./integers/consequence";
import { intentOf } from "./integers/intent";
import { bitsOf, fits, plainName } from "./integers/ranges";
import { triesOf } from "./integers/tries";
import { limitsText, wholeText } from "./integers/wording";
import { mayWrap, type Wrap, wrapIn } from "./integers/wraps";

const isCast = (op: Op) => /^(to_)?copy$/.test(plainName(op));

/** Float64 gives the number of periods, and the recorded element the low digits. */
function exactOf({ dtype, scalar, worst }: Wrap): bigint | number {
  const periods = Math.round((worst.exact - Number(worst.recorded)) / 2 ** bitsOf(dtype));
  if (scalar !== null || !(Math.abs(periods) < 2 ** 40)) return worst.exact;
  return BigInt(worst.recorded) + (BigInt(periods) << BigInt(bitsOf(dtype)));
}

function causeText(wrap: Wrap, at: readonly number[]): string {
  const { op, dtype, scalar, worst } = wrap;
  const share = shareText(wrap.above + wrap.below, wrap.total);
  const name = `\`${plainName(op)}\``;
  if (scalar !== null) {
    const unfit = `${wholeText(scalar)} is outside ${limitsText(dtype)}`;
    return `${unfit}, so ${name} used it wrapped and gave a wrong answer${atText(at)}${share}`;
  }
  const subject = isCast(op) ? "The cast met" : `${name} should give`;
  const exact = `${wholeText(exactOf(wrap))}${atText(at)}, outside ${limitsText(dtype)}`;
  return `${subject} ${exact}, and it wrapped to ${wholeText(worst.recorded)}${share}`;
}

function fixFor({ trace }: Analysis, { op, dtype, worst }: Wrap): string {
  const size = Math.abs(worst.exact);
  if (isCast(op)) return `Keep a wider dtype, or clamp to ${limitsText(dtype)} before the cast.`;
  if (bitsOf(dtype) === 64 || !fits({ min: -size, max: size }, "int64")) {
    return "No integer dtype is wide enough. Compute in float64 (`.double()`) or in logarithms; in modular arithmetic, reduce the factors before each product.";
  }
  if (op.kwargs.dtype) return "Ask for int64 as the `dtype` of this op.";
  if (op.writes.length > 0) {
    return "Create the tensor that is updated as int64: an update in place keeps its dtype.";
  }
  const name = (op.inputs[0] && trace.storages.nameOf(op.inputs[0])) ?? "x";
  return `Widen an operand before the op, as in \`${name}.long()\` or \`${name}.double()\`. Widening the result is too late.`;
}

/** Saturated values show whether the wrong elements get through, but not what the truth would be. */
async function arrivalOf(analysis: Analysis, wraps: readonly Wrap[]): Promise<Arrival | null> {
  const saturated = new Map(wraps.map((wrap) => [wrap.op, wrap.saturated]));
  const certain = certainArrival(analysis, [...saturated.keys()]);
  if (certain && (certain.outcome.fatal || !analysis.trace.exception)) return certain;
  const harm = await harmOfMending(analysis, saturated);
  return harm ? { outcome: harm.outcome, path: harm.path } : certain;
}

function suspicionOf(analysis: Analysis, wraps: readonly Wrap[], arrival: Arrival): Suspicion {
  const { trace, flow } = analysis;
  const [wrap] = wraps;
  const { op } = wrap;
  const { shape, dtype } = op.results[0];
  const at = coordinatesOf(shape, wrap.worst.position);
  const cause = causeText(wrap, at);
  const origins = wraps.map((each) => each.op);
  return {
    rule: "int-overflow",
    severity: severityOf(arrival),
    ...blame(op),
    message: `${wrap.dtype} overflow. ${cause}. ${outcomeText(trace, arrival)}`,
    fix: fixFor(analysis, wrap),
    chain: chainOf(trace, { ...arrival, path: [op, ...arrival.path.slice(1)] }, cause),
    element: {
      at,
      dtype,
      value: elementText(wrap.worst.recorded, dtype),
      expected: elementText(exactOf(wrap), dtype),
    },
    repeats: repeatsOf(trace, origins),
    spoils: [...flow.downstream(origins).keys()],
  };
}

export const intOverflow: Rule = async (analysis) => {
  const suspicions: Suspicion[] = [];
  /** Ops that work on a value that is meant to wrap. */
  const modular = new Set<Op>();
  for (const step of bySteps(analysis.ops.filter((op) => mayWrap(analysis.trace, op)))) {
    const wraps: Wrap[] = [];
    for (const op of triesOf(step)) {
      const wrap = modular.has(op) ? null : await wrapIn(analysis, op);
      // One line may cast to two dtypes, the second time to undo the first.
      if (!wrap || wrap.dtype !== (wraps.at(0) ?? wrap).dtype) continue;
      wraps.push(wrap);
      // A hash shows itself at its first turn, so the others need not be read.
      if (wraps.length === 1 && (await intentOf(analysis, wraps)).intent === "meant") break;
    }
    if (wraps.length === 0) continue;
    const { intent, carriers } = await intentOf(analysis, wraps);
    if (intent !== "accident") for (const op of carriers) modular.add(op);
    const arrival = intent === "meant" ? null : await arrivalOf(analysis, wraps);
    if (!arrival) continue;
    const suspicion = suspicionOf(analysis, wraps, arrival);
    const isMere = intent === "unclear" && !arrival.outcome.fatal;
    const message = `${suspicion.message} A hash or a checksum may mean to wrap.`;
    suspicions.push(isMere ? { ...suspicion, severity: "note", message } : suspicion);
  }
  return suspicions;
};
