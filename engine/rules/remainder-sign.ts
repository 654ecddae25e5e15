/** `fmod` or a truncating division met a negative operand, where `%` and `//` answer otherwise. */
import { type Element, type HostTensor, valuesOf } from "../../kernels/elements";
import { coordinatesOf } from "../../kernels/layout";
import { elementText, roundedText } from "../inspect/number-text";
import type { Op, Trace } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import type { Harm } from "./evidence/harm";
import { bySteps, repeatsOf } from "./evidence/loops";
import { atText, blame, chainOf, outcomeText, severityOf, shareText } from "./evidence/wording";
import { badIndexFrom, harmOfMending, indexesWith } from "./integers/consequence";
import { argumentRange, plainName } from "./integers/ranges";
import { triesOf } from "./integers/tries";

const FMOD = {
  title: "`fmod` keeps the sign of the dividend",
  rival: "`remainder` and Python's `%` give",
  fix: "Use `remainder`, whose result has the sign of the divisor.",
};
const TRUNCATION = {
  title: "This division rounds toward zero",
  rival: "floor division and Python's `//` give",
  fix: 'Use the rounding mode "floor", which rounds negative quotients down.',
};

interface Difference {
  readonly op: Op;
  readonly floored: HostTensor;
  readonly count: number;
  readonly total: number;
  readonly first: { at: number[]; recorded: Element; floored: Element };
}

const isFmod = (op: Op) => op.name.startsWith("aten.fmod");

function isSuspect(trace: Trace, op: Op): boolean {
  const truncates = op.kwargs.rounding_mode === "trunc" && plainName(op) === "div";
  if (!(isFmod(op) || truncates) || op.backward || !op.finished) return false;
  return op.args.some((operand) => argumentRange(trace, operand).min < 0);
}

async function flooredResult(analysis: Analysis, op: Op): Promise<HostTensor | null> {
  const call = analysis.callOf(op);
  const change = isFmod(op)
    ? { name: op.name.replace("fmod", "remainder") }
    : { kwargs: { ...call.kwargs, rounding_mode: "floor" } };
  const results = await analysis.referenceLane.run({ ...call, ...change }).catch(() => null);
  return results?.[0].tensor ?? null;
}

async function differenceIn(analysis: Analysis, op: Op): Promise<Difference | null> {
  const result = analysis.read(op.results[0]);
  const floored = result && (await flooredResult(analysis, op));
  if (!result || !floored) return null;
  const [got, wanted] = [valuesOf(result), valuesOf(floored)];
  // The reference has more digits than a recorded float, so only a change of sign or step counts.
  const differs = (a: number, b: number) => (isFmod(op) ? a * b < 0 : b < 0 && a - b === 1);
  let [count, position] = [0, -1];
  for (let i = 0; i < got.length; i++) {
    if (differs(Number(got[i]), Number(wanted[i])) && count++ === 0) position = i;
  }
  if (count === 0) return null;
  const at = coordinatesOf(result.shape, position);
  const first = { at, recorded: got[position], floored: wanted[position] };
  return { op, floored, count, total: got.length, first };
}

function picksOtherElements({ lineage }: Analysis, { spoilt }: Harm): boolean {
  return [...spoilt].some((op) =>
    lineage.sourcesOf(op).some((source) => spoilt.has(source) && indexesWith(op, source)),
  );
}

async function suspicionOf(analysis: Analysis, found: Difference[]): Promise<Suspicion | null> {
  const { trace } = analysis;
  const origins = found.map(({ op }) => op);
  const harm = await harmOfMending(analysis, new Map(found.map((each) => [each.op, each.floored])));
  const [{ op, first, count, total }] = found;
  const isNegativeIndex = isFmod(op) && !harm?.outcome.fatal;
  const arrival = (isNegativeIndex ? badIndexFrom(analysis, origins) : null) ?? harm;
  if (!arrival) return null;
  const isHarmful = arrival.outcome.fatal || (harm !== null && picksOtherElements(analysis, harm));
  const { title, rival, fix } = isFmod(op) ? FMOD : TRUNCATION;
  const [recorded, floored] = [first.recorded, first.floored].map(Number).map(roundedText);
  const cause = `gave ${recorded}${atText(first.at)}, where ${rival} ${floored}${shareText(count, total)}`;
  const { dtype } = op.results[0];
  const chain = chainOf(trace, arrival, `\`${plainName(op)}\` ${cause}`);
  return {
    rule: "remainder-sign",
    severity: isHarmful ? severityOf(arrival) : "note",
    ...blame(op),
    message: `${title}. It ${cause}.${isHarmful ? ` ${outcomeText(trace, arrival)}` : ""}`,
    fix,
    chain,
    element: {
      at: first.at,
      dtype,
      value: elementText(first.recorded, dtype),
      expected: elementText(first.floored, dtype),
    },
    repeats: repeatsOf(trace, origins),
    spoils: [...arrival.path, ...(harm?.spoilt ?? [])],
  };
}

export const remainderSign: Rule = async (analysis) => {
  const suspicions: Suspicion[] = [];
  for (const step of bySteps(analysis.ops.filter((op) => isSuspect(analysis.trace, op)))) {
    const found: Difference[] = [];
    for (const op of triesOf(step)) {
      const difference = await differenceIn(analysis, op);
      if (difference) found.push(difference);
    }
    const suspicion = found.length > 0 && (await suspicionOf(analysis, found));
    if (suspicion) suspicions.push(suspicion);
  }
  return suspicions;
};
