/** A write in place lands in more elements than it names, or in a copy that nothing reads. */
import { elementCount, isContiguous } from "../../../kernels/layout";
import type { Op, Value } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { isView, shortName } from "../evidence/dataflow";
import { bySteps, repeatsOf } from "../evidence/loops";
import { fatalOp } from "../evidence/outcomes";
import { lineText } from "../evidence/places";
import * as wording from "../evidence/wording";
import { lastsToTheEnd, usersOf, valuesSeen } from "./lifetimes";
import { nameText, overlapsItself, stridesOrigin, stridesText } from "./strides";

const rule = "layout-dependent";
const TRIES_PER_STEP = 3;

function isOwn({ backward, scope }: Op): boolean {
  return !backward && !/^torch\/(?!_tensor|functional|nn\/init)/.test(scope?.library?.file ?? "");
}

function targetOf(op: Op): Value | undefined {
  return op.raised ? op.inputs.at(0) : op.writes.at(0)?.before;
}

/** The overlapping tensor that the op writes to, whole or through views of it. */
function overlappingTarget(users: readonly Op[], write: Op): Value | null {
  let link = targetOf(write);
  if (link && overlapsItself(link)) return /^(fill|zero)_$/.test(shortName(write)) ? null : link;
  // A row of an expanded tensor is the same value as the tensor before `expand`, with its producer.
  for (let i = users.lastIndexOf(write) - 1; link && i >= 0; i--) {
    const op = users[i];
    if (op.site !== write.site) break;
    if (isView(op) && op.results.includes(link)) link = op.inputs[0];
    if (overlapsItself(link)) return link;
  }
  while (link?.producer && isView(link.producer) && link.producer.inputs.length > 0) {
    link = link.producer.inputs[0];
    if (overlapsItself(link)) return link;
  }
  return null;
}

function sharedWrite(analysis: Analysis, view: Op, users: readonly Op[]): Suspicion | null {
  const { trace, outcomes, flow } = analysis;
  const [shared] = view.results;
  const later = users.filter(({ index }) => index > view.index);
  const write = later.find((op) => {
    const isRefused =
      op === fatalOp(trace) && /single memory location/.test(op.raised?.message ?? "");
    return (isRefused || op.writes.length > 0) && isOwn(op) && overlappingTarget(users, op);
  });
  if (!write) return null;
  const arrival = write.raised ? null : outcomes.reachedFrom([write]);
  if (!arrival && !write.raised) return null;
  const writer = `${wording.opText(trace, write)} on ${lineText(write.site, view.site)}`;
  const origin = `${wording.opText(trace, view)} gives ${stridesText(shared)}, whose elements share memory`;
  const effect = "writes to all the elements that share a place";
  const onward = arrival
    ? `So ${writer} ${effect}. ${wording.outcomeText(trace, arrival)}`
    : `So ${writer} refuses to write to it.`;
  return {
    rule,
    severity: arrival ? wording.severityOf(arrival) : "error",
    ...wording.blame(view),
    message: `A write into overlapping memory. ${origin}. ${onward}`,
    fix: "Give each element its own memory with `.clone()` before writing, or compute out of place.",
    chain: [
      wording.linkAt(view.site, origin, view),
      ...(arrival
        ? wording.chainOf(trace, arrival, `${wording.opText(trace, write)} ${effect}`)
        : [wording.linkAt(write.site, `${wording.opText(trace, write)} raises`, write)]),
    ],
    spoils: [...flow.downstream([write]).keys()],
  };
}

export function overlappingWrites(analysis: Analysis): Suspicion[] {
  const makesOverlap = (op: Op) =>
    /^aten\.(expand|unfold|as_strided)\./.test(op.name) &&
    op.finished &&
    isOwn(op) &&
    overlapsItself(op.results[0]) &&
    !overlapsItself(op.inputs[0]);
  return bySteps(analysis.ops.filter(makesOverlap)).flatMap((step) => {
    for (const view of step.slice(0, TRIES_PER_STEP)) {
      const users = usersOf(analysis.ops, view.results[0].version?.storage);
      const suspicion = sharedWrite(analysis, view, users);
      if (suspicion) return { ...suspicion, repeats: repeatsOf(analysis.trace, step) };
    }
    return [];
  });
}

/** `contiguous()`, `reshape` and `flatten` copy like this, and only when the strides force them to. */
function isForcedCopy(op: Op): boolean {
  const isCopy =
    op.name === "aten.clone.default" && op.kwargs.memory_format === "contiguous_format";
  return isCopy && op.finished && isOwn(op) && !isContiguous(op.inputs[0]);
}

/** The last write into the copy, if nothing looks at the copy afterwards and the original lives on. */
function lostWrite(analysis: Analysis, copy: Op): Op | null {
  const { trace, ops } = analysis;
  const [[source], [result]] = [copy.inputs, copy.results];
  const [own, original] = [result, source].map(({ version }) => version?.storage);
  const users = usersOf(ops, own);
  const write = users.findLast((op) => !isView(op));
  if (!write?.writes.some(({ after }) => after.version?.storage === own)) return null;
  if (!isOwn(write) || valuesSeen(trace, own, write.index).length > 0) return null;
  const isReadOn =
    usersOf(ops, original).some((op) => op.index > write.index && !isView(op)) ||
    valuesSeen(trace, original, write.index).length > 0;
  const isNamed = [result, ...users.flatMap(({ results }) => results)].some((value) =>
    trace.storages.nameOf(value),
  );
  if (!isNamed) return write;
  // A named result of `contiguous()` that lasts may be the script's result. A reshape is meant as a view.
  const isReshape = users[0].name.includes("_unsafe_view");
  return isReadOn && (isReshape || !lastsToTheEnd(trace, result)) ? write : null;
}

export function lostWrites(analysis: Analysis): Suspicion[] {
  const { trace, ops, flow } = analysis;
  return bySteps(ops.filter(isForcedCopy)).flatMap((step) => {
    const [copy] = step;
    const write = lostWrite(analysis, copy);
    if (!write || !lostWrite(analysis, step[step.length - 1])) return [];
    const [source] = copy.inputs;
    const name = nameText(trace, source, "the original");
    const copies = `${stridesText(source)} cannot be viewed that way, so its ${elementCount(source.shape)} elements are copied`;
    const writes = `${wording.opText(trace, write)} writes to the copy, which nothing reads`;
    const readers = usersOf(ops, source.version?.storage).filter((op) => op.index > write.index);
    const arrival = analysis.outcomes.reachedFrom(readers.filter((op) => !isView(op)));
    const stale = arrival ? wording.chainOf(trace, arrival, `${name} is read, unchanged`) : [];
    return {
      rule,
      severity: arrival ? wording.severityOf(arrival) : "warning",
      ...wording.blame(copy),
      message: `A write is lost in a copy. ${copies}. On ${lineText(write.site, copy.site)}, ${writes}, and ${name} stays as it was. With contiguous memory the write would have reached it.`,
      fix: "Write through the tensor itself, or keep the copy and assign it back. `view` raises where `reshape` would copy.",
      chain: [
        ...stridesOrigin(trace, source),
        wording.linkAt(copy.site, copies, copy),
        wording.linkAt(write.site, writes, write),
        ...stale,
      ],
      repeats: repeatsOf(trace, step),
      spoils: [...flow.downstream(readers).keys()],
    } satisfies Suspicion;
  });
}
