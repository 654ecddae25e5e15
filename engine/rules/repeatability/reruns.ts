/** Calls of one op on equal inputs, and whether their results were equal too. */
import { elementText } from "../../inspect/number-text";
import type { Finding } from "../../protocol";
import { countDiffering, isIdentical } from "../../replay/compare";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { effectOn } from "../evidence/effect";
import { atText, shareText } from "../evidence/wording";

const RERUNS_COMPARED = 8;

/** Equal tensors have equal fingerprints, and few others do. */
export function fingerprintOf({ id, dtype, shape, strides, device, version }: Value): string {
  const figures = version?.statistics;
  const contents = figures ? `${figures.mean} ${figures.std} ${figures.min} ${figures.max}` : id;
  return `${dtype} ${shape} ${strides} ${device} ${contents}`;
}

/** Each group has two or more calls that seem to have the same arguments and settings. */
export function likeCalls(ops: readonly Op[]): Op[][] {
  const groups = new Map<string, Op[]>();
  const withoutIds = (key: string, item: unknown) => (key === "tensor" ? 0 : item);
  for (const op of ops) {
    const others = JSON.stringify([op.args, op.kwargs], withoutIds);
    const key = `${op.name} ${others} ${op.inputs.map(fingerprintOf).join()}`;
    const known = groups.get(key);
    if (!known) groups.set(key, [op]);
    else if (known[0].settings === op.settings) known.push(op);
  }
  return [...groups.values()].filter((group) => group.length > 1);
}

export function areEqual(analysis: Analysis, one: Value, other: Value): boolean {
  if (one === other) return true;
  const [left, right] = [analysis.read(one), analysis.read(other)];
  return left !== null && right !== null && isIdentical(left, right);
}

export interface Disagreement {
  readonly calls: readonly [Op, Op];
  readonly text: string;
  readonly element: Finding["element"];
}

export function disagreementIn(
  analysis: Analysis,
  [first, ...later]: readonly Op[],
): Disagreement | null {
  const result = first.results.at(0);
  const before = result && analysis.read(result);
  if (!result || !before) return null;
  for (const op of later.slice(0, RERUNS_COMPARED)) {
    const again = op.results.at(0);
    const after = again && String(again.shape) === String(result.shape) && analysis.read(again);
    const effect = after && !isIdentical(after, before) && effectOn(after, before);
    if (!after || !effect) continue;
    if (!op.inputs.every((input, i) => areEqual(analysis, input, first.inputs[i]))) continue;
    const { at, faulty, mended } = effect.worst;
    const [value, expected] = [faulty, mended].map((each) => elementText(each, result.dtype));
    const share = shareText(countDiffering(after, before), effect.total);
    const text = `Two calls on equal inputs gave ${expected} and ${value}${atText(at)}${share}.`;
    return { calls: [first, op], text, element: { at, dtype: result.dtype, value, expected } };
  }
  return null;
}
