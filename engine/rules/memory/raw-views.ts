/** A view that is laid straight over a storage, with strides that suit only a contiguous tensor. */
import { type HostTensor, denseBytes } from "../../../kernels/elements";
import { denseLayout, elementCount, isContiguous, sameShape } from "../../../kernels/layout";
import { elementText } from "../../inspect/number-text";
import { formatShape } from "../../ops/lowering/views";
import type { Op, Value } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { mismatchesIn } from "../evidence/comparisons";
import { isView, shortName, writersOf } from "../evidence/dataflow";
import { effectOn } from "../evidence/effect";
import { bySteps, repeatsOf } from "../evidence/loops";
import type { Arrival } from "../evidence/outcomes";
import * as wording from "../evidence/wording";
import { lastsToTheEnd } from "./lifetimes";
import { nameText, stridesOrigin, stridesText, walksWithin } from "./strides";

const TRIES_PER_STEP = 3;
/** `set_` is given a storage, whose tensor is looked for among this many ops before it. */
const OPS_TO_BASE = 8;
const IGNORES_ORDER = /^(sum|mean|a?max|a?min|std|var|.*norm|all|any|fill_|zero_)$/;

function baseOf({ trace }: Analysis, op: Op): Value | undefined {
  if (shortName(op) !== "set_") return op.inputs.at(0);
  const earlier = trace.ops.slice(Math.max(0, op.index - OPS_TO_BASE), op.index);
  const storage = op.results[0].version?.storage;
  return earlier.flatMap(({ results }) => results).findLast((v) => v.version?.storage === storage);
}

/** The view, and the views of it. */
function viewsOf(view: Value, since: Op): Set<Value> {
  const views = new Set([view]);
  for (const each of views) {
    const later = each.readers.filter((reader) => reader.index > since.index && isView(reader));
    for (const result of later.flatMap(({ results }) => results)) views.add(result);
  }
  return views;
}

function readersOf(views: ReadonlySet<Value>, since: Op): Op[] {
  const readers = [...views].flatMap((each) => each.readers);
  return readers.filter((op) => op.index > since.index && !isView(op));
}

function arrivalOf(analysis: Analysis, op: Op, views: ReadonlySet<Value>): Arrival | null {
  const { trace, outcomes } = analysis;
  const [view] = op.results;
  const readers = readersOf(views, op);
  const isOrderless = (reader: Op) =>
    IGNORES_ORDER.test(shortName(reader)) &&
    (reader.writes.length > 0 || elementCount(reader.results[0].shape) === 1);
  const onward = outcomes.reachedFrom(readers.filter((reader) => !isOrderless(reader)));
  if (onward) return { outcome: onward.outcome, path: [op, ...onward.path] };
  const direct = writersOf(view)
    .flatMap((writer) => outcomes.of(writer))
    .filter(({ value }) => value && views.has(value));
  const observed = trace.observations.find(({ value }) => views.has(value));
  const outcome = direct.find(({ fatal }) => fatal) ?? direct.at(0);
  if (outcome) return { outcome, path: [op] };
  const isLeft = readers.length === 0 && lastsToTheEnd(trace, view);
  if (!observed && !isLeft) return null;
  const site = observed?.site ?? op.site;
  return {
    outcome: { kind: observed ? "read" : "left", site, value: view, fatal: false },
    path: [op],
  };
}

/** Whether the script found the view, or something computed from it, unequal to what it expected. */
function failsAComparison(analysis: Analysis, op: Op, views: ReadonlySet<Value>): boolean {
  const reach = analysis.flow.downstream(readersOf(views, op));
  const isSpoilt = (side: Value) => views.has(side) || writersOf(side).some((w) => reach.has(w));
  return mismatchesIn(analysis.lineage).some(({ sides }) => sides.some(isSpoilt));
}

function examine(analysis: Analysis, op: Op): Suspicion | null {
  const { trace } = analysis;
  const [view] = op.results;
  const base = baseOf(analysis, op);
  if (!base || (isContiguous(base) && view.offset >= base.offset)) return null;
  const offset = view.offset >= base.offset ? view.offset - base.offset : view.offset;
  const meant = { shape: view.shape, strides: view.strides, offset };
  if (!walksWithin(meant, denseLayout(base.shape))) return null;
  const views = viewsOf(view, op);
  // Strides that suit the real layout too may be meant for it, and so may an offset of its own.
  const isTransposition = sameShape(view.shape, base.shape) && isContiguous(view);
  const mayBeMeant = view.offset < base.offset || (walksWithin(view, base) && !isTransposition);
  if (mayBeMeant && !failsAComparison(analysis, op, views)) return null;

  const [got, elements] = [analysis.read(view), analysis.read(base)];
  if (!got || !elements || got.dtype !== elements.dtype) return null;
  const wanted: HostTensor = { ...meant, dtype: got.dtype, bytes: denseBytes(elements) };
  const effect = effectOn(got, wanted);
  const arrival = effect && arrivalOf(analysis, op, views);
  if (!effect || !arrival) return null;
  const { at, faulty, mended } = effect.worst;
  const [value, expected] = [faulty, mended].map((each) => elementText(each, view.dtype));
  const origin = `${wording.opText(trace, op)} reads ${value}${wording.atText(at)}, where a contiguous copy has ${expected}`;
  const isShifted = view.offset < base.offset;
  const asked = isShifted ? `offset ${view.offset}` : `strides ${formatShape(view.strides)}`;
  const actual = isShifted ? `starts at offset ${base.offset}` : `is ${stridesText(base)}`;
  return {
    rule: "layout-dependent",
    severity: wording.severityOf(arrival),
    ...wording.blame(op),
    message: `A raw view assumes contiguous memory. It is given ${asked}, but ${nameText(trace, base, "its input")} ${actual}. So ${origin}${wording.shareText(effect.changed, effect.total)}. ${wording.outcomeText(trace, arrival)}`,
    fix: isShifted
      ? "The offset counts from the start of the storage. Leave it out, or add the tensor's own storage offset."
      : "Call `.contiguous()` first, or build the strides from the tensor's own. `unfold` and `reshape` do that for you.",
    chain: [...stridesOrigin(trace, base), ...wording.chainOf(trace, arrival, origin)],
    element: { at, dtype: view.dtype, value, expected },
    spoils: [...analysis.flow.downstream(readersOf(views, op)).keys()],
  };
}

export function rawViews(analysis: Analysis): Suspicion[] {
  const isRaw = ({ name, backward, scope, results }: Op) =>
    /^aten\.(as_strided_?|set_)\./.test(name) && !backward && !scope?.library && results.length > 0;
  return bySteps(analysis.ops.filter(isRaw)).flatMap((step) => {
    const isOdd = ({ inputs: [first] }: Op) => !isContiguous(first) || first.offset > 0;
    const suspects = step.filter((op) => shortName(op) === "set_" || isOdd(op));
    for (const op of suspects.slice(0, TRIES_PER_STEP)) {
      const suspicion = examine(analysis, op);
      if (suspicion) return { ...suspicion, repeats: repeatsOf(analysis.trace, suspects) };
    }
    return [];
  });
}
