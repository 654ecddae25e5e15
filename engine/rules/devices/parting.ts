/** An op whose result differs between two devices, and what to tell the user of it. */
import { type Element, type HostTensor, valuesOf } from "../../../kernels/elements";
import { denseLayout, positionOf } from "../../../kernels/layout";
import { elementText, roundedText } from "../../inspect/number-text";
import { REFERENCE } from "../../lanes/engine-lane";
import type { Check, FindingElement } from "../../protocol";
import type { Op, Trace, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { explainArithmetic } from "../arithmetic/explain";
import { type Effect, effectOn } from "../evidence/effect";
import { atText, opText } from "../evidence/wording";
import { checksElsewhere, deviceOf } from "./placement";
import { fixFor, looseSettingOf } from "./remedies";

export interface Parting {
  readonly op: Op;
  /** The script's own run of the same call on the other device. */
  readonly twin: Op | null;
  readonly otherDevice: string;
  /** The other device's largest distance from the reference, where a check measured it. */
  readonly otherError: number | null;
  readonly result: Value;
  readonly recorded: HostTensor;
  /** `faulty` is this op's element, and `mended` the other device's. */
  readonly effect: Effect;
}

function errorIn(check: Check | undefined): number | null {
  return check?.added ? Number(check.added.absolute) : null;
}

export function errorOf(op: Op): number | null {
  return errorIn(op.checks.get(REFERENCE)?.check);
}

/** The result that differs most. */
function widestGap(analysis: Analysis, op: Op, otherAt: (slot: number) => HostTensor | null) {
  const gaps = op.results.flatMap((result, slot) => {
    const [recorded, other] = [analysis.read(result), otherAt(slot)];
    const isAlike = recorded && other && String(recorded.shape) === String(other.shape);
    const effect = isAlike && effectOn(recorded, other);
    return effect ? [{ result, recorded, effect }] : [];
  });
  return gaps.sort((a, b) => b.effect.gap - a.effect.gap).at(0);
}

/** Null where the two gave the same, or their values were dropped. */
export function partingFromTwin(analysis: Analysis, op: Op, twin: Op): Parting | null {
  const gap = widestGap(analysis, op, (slot) => {
    const value = twin.results.at(slot);
    return value ? analysis.read(value) : null;
  });
  if (!gap) return null;
  return {
    op,
    twin,
    otherDevice: deviceOf(analysis.trace, twin),
    otherError: errorOf(twin),
    ...gap,
  };
}

/** From a check that found the script's result beyond rounding, and another device's nearer. */
export function partingFromCheck(analysis: Analysis, op: Op): Parting | null {
  const other = checksElsewhere(analysis.trace, op).find(
    ({ check }) => check.verdict === "diverged" && check.nearer === "lane",
  );
  const gap =
    other &&
    widestGap(analysis, op, (slot) => analysis.laneResult(op, other.lane, op.results[slot]));
  if (!gap) return null;
  return { op, twin: null, otherDevice: other.device, otherError: errorIn(other.check), ...gap };
}

export function sizeText(size: number): string {
  return roundedText(Number(size.toPrecision(2)));
}

/** "`sum` gives 1.5 on cuda and 1.25 on cpu at [3]". */
export function differenceText(trace: Trace, parting: Parting): string {
  const { op, twin, otherDevice, result, effect } = parting;
  const { faulty, mended, at } = effect.worst;
  const otherDtype = twin?.results[op.results.indexOf(result)].dtype ?? result.dtype;
  const sideText = (element: Element, dtype: string, device: string) =>
    `${elementText(element, dtype)} on ${device}${otherDtype === result.dtype ? "" : ` in ${dtype}`}`;
  const here = sideText(faulty, result.dtype, deviceOf(trace, op));
  return `${opText(trace, op)} gives ${here} and ${sideText(mended, otherDtype, otherDevice)}${atText(at)}`;
}

export function nearerText(trace: Trace, parting: Parting): string | null {
  const { op, twin, otherDevice, otherError } = parting;
  // Calls in two dtypes have different inputs, and so different references.
  if (twin && twin.results[0].dtype !== op.results[0].dtype) return null;
  const ownError = errorOf(op);
  if (ownError === null || otherError === null || ownError === otherError) return null;
  const [nearer, further] = [
    { device: deviceOf(trace, op), error: ownError },
    { device: otherDevice, error: otherError },
  ].sort((a, b) => a.error - b.error);
  const errors = `${sizeText(nearer.error)}, against ${sizeText(further.error)}`;
  return `The ${nearer.device} result is nearer the float64 reference: its largest error is ${errors}.`;
}

export function elementOf(analysis: Analysis, { op, result, effect }: Parting): FindingElement {
  const { at, faulty } = effect.worst;
  const reference = analysis.laneResult(op, REFERENCE, result);
  const exact = reference && valuesOf(reference)[positionOf(denseLayout(result.shape), at)];
  const expected = exact === null ? undefined : elementText(exact, reference?.dtype ?? "");
  return { at, dtype: result.dtype, value: elementText(faulty, result.dtype), expected };
}

export interface Account {
  readonly title: string;
  /** The difference, which device is nearer, and the arithmetic. */
  readonly details: string;
  readonly fix: string;
  readonly isTf32: boolean;
}

/** For a parting beyond rounding. */
export async function accountOf(analysis: Analysis, parting: Parting): Promise<Account> {
  const { trace } = analysis;
  const { op, otherDevice, recorded } = parting;
  const explanation = await explainArithmetic(analysis, [op], recorded);
  const models = explanation?.models ?? [];
  const device = deviceOf(trace, op);
  const fitsTf32 = models.length > 0 && models.every((model) => model.includes("TF32"));
  const isTf32 = fitsTf32 && /^(cuda|xpu)$/.test(device);
  const setting = looseSettingOf(trace, op);
  const sentences = [
    `${differenceText(trace, parting)}.`,
    nearerText(trace, parting),
    explanation?.sentence,
    setting?.description,
  ];
  return {
    title: isTf32
      ? `TF32 on ${device}, which keeps 10 of float32's 23 mantissa bits.`
      : `The results on ${device} and ${otherDevice} part beyond rounding.`,
    details: sentences.filter(Boolean).join(" "),
    fix: setting?.fix ?? fixFor(trace, op, otherDevice),
    isTf32,
  };
}
