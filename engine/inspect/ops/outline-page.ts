/** The outline as a list of rows, a page at a time. */
import {
  badges,
  type Check,
  MAX_OUTLINE_ROWS,
  type OpFilter,
  outcomeOf,
  type OutlinePage,
  type OutlineRow,
  type OutlineView,
  type RowSummary,
  severities,
} from "../../protocol";
import { checkOf } from "../../report/report";
import type { Op, Trace } from "../../trace/trace";
import type { TraceFolder } from "../../trace/trace-folder";
import { matcherOf } from "./filter";
import { OpIndex } from "./op-index";
import { type OutlineNode, outlineOf } from "./outline";
import type { Stretch } from "./repeats";
import { rowText } from "./row-text";

type Placed = Pick<OutlineRow, "depth" | "parent" | "sibling" | "siblingCount" | "open"> & {
  node: OutlineNode;
};

/** Remembers the latest result, so that scrolling only cuts pages from it. */
class Latest<T> {
  private last?: { key: string; result: T };

  get(inputs: unknown, compute: () => T): T {
    const key = JSON.stringify(inputs);
    if (this.last?.key !== key) this.last = { key, result: compute() };
    return this.last.result;
  }
}

/** Tells how many ops of any stretch pass a filter, without visiting them. */
class Matches {
  private readonly before: Uint32Array;

  constructor(trace: Trace, index: OpIndex, filter: OpFilter) {
    const matches = matcherOf(trace, index, filter);
    this.before = new Uint32Array(index.ops.length + 1);
    for (let position = 0; position < index.ops.length; position++) {
      this.before[position + 1] = this.before[position] + Number(matches(position));
    }
  }

  countIn({ start, end }: Stretch): number {
    return this.before[end] - this.before[start];
  }

  has(position: number): boolean {
    return this.before[position + 1] > this.before[position];
  }
}

const caches = new WeakMap<
  Trace,
  { tree: Latest<OutlineNode[]>; matches: Latest<Matches>; list: Latest<ReturnType<typeof place>> }
>();

/** It stays the same while the run grows. */
function idOf({ kind, start }: OutlineNode, depth: number): string {
  return `${kind}-${depth}-${start}`;
}

/** More than this would bury what follows the loop, and take long to lay out. */
const MOST_MATCHES_UNFOLDED = 200;

function startsOpen(node: OutlineNode, { unfold }: OutlineView, matches: Matches): boolean {
  if (unfold === "lines") return node.kind === "line";
  if (unfold !== "matches") return unfold === "all";
  const isLoop = node.kind === "loop" || node.kind === "iterations";
  return !isLoop || matches.countIn(node) <= MOST_MATCHES_UNFOLDED;
}

function place(tree: OutlineNode[], matches: Matches, view: OutlineView, revealed: number) {
  const rows: Placed[] = [];
  let revealedRow: number | null = null;
  function add(nodes: OutlineNode[], depth: number, parent: number | null): void {
    const shown = nodes.filter((node) => matches.countIn(node) > 0);
    shown.forEach((node, i) => {
      const isRevealed = node.start <= revealed && revealed < node.end;
      const open =
        node.kind === "op"
          ? null
          : (view.folds[idOf(node, depth)] ?? (isRevealed || startsOpen(node, view, matches)));
      if (node.kind === "op" && isRevealed) revealedRow = rows.length;
      rows.push({ node, depth, parent, sibling: i + 1, siblingCount: shown.length, open });
      if (open && node.kind !== "op") add(node.children(), depth + 1, rows.length - 1);
    });
  }
  add(tree, 0, null);
  return { rows, revealedRow };
}

function checksOf(trace: Trace, op: Op): Record<string, Check> {
  const entries = trace.lanes.flatMap(({ id }) => {
    const check = checkOf(trace, op, id);
    // Notes can be long, and the op's details have them.
    return check ? [[id, { ...check, note: undefined }] as const] : [];
  });
  return Object.fromEntries(entries);
}

function findingIn(trace: Trace, index: OpIndex, matches: Matches, { start, end }: Stretch) {
  const inside = trace.findings.filter(({ op }) => {
    const position = op === null ? -1 : index.positionOf(op);
    return start <= position && position < end && matches.has(position);
  });
  const [gravest] = severities.flatMap((wanted) => inside.filter((one) => one.severity === wanted));
  return gravest ? { severity: gravest.severity, rule: gravest.rule } : null;
}

function summaryOf(trace: Trace, index: OpIndex, matches: Matches, node: OutlineNode): RowSummary {
  const counts: RowSummary["badges"] = {};
  const outcomes: RowSummary["outcomes"] = {};
  for (const { id } of trace.lanes) outcomes[id] = {};
  for (let position = node.start; position < node.end; position++) {
    if (!matches.has(position)) continue;
    for (let bits = index.badgesAt(position), i = 0; bits > 0; bits >>= 1, i++) {
      if (bits & 1) counts[badges[i]] = (counts[badges[i]] ?? 0) + 1;
    }
    for (const { id } of trace.lanes) {
      const check = checkOf(trace, index.ops[position], id);
      const outcome = check && outcomeOf(check);
      if (outcome) outcomes[id][outcome] = (outcomes[id][outcome] ?? 0) + 1;
    }
  }
  return {
    opCount: matches.countIn(node),
    badges: counts,
    finding: findingIn(trace, index, matches, node),
    outcomes,
    ...(node.kind === "op" && { checks: checksOf(trace, index.ops[node.start]) }),
  };
}

export function outlinePage(
  folder: TraceFolder,
  view: OutlineView,
  start: number,
  count: number,
): OutlinePage {
  const { trace } = folder;
  const index = OpIndex.of(folder);
  const { ops } = index;
  const cache = caches.get(trace) ?? {
    tree: new Latest(),
    matches: new Latest(),
    list: new Latest(),
  };
  caches.set(trace, cache);

  const recorded = [ops.length, ops.at(-1)?.finished, trace.ending !== null];
  const checks = trace.checkedCount + trace.lateCheckCount;
  const judged = [view.filter.verdict && checks, trace.findings.length, trace.closed];
  const tree = cache.tree.get(recorded, () => outlineOf(index));
  const matches = cache.matches.get(
    [recorded, judged, view.filter],
    () => new Matches(trace, index, view.filter),
  );
  const position = view.revealed === null ? -1 : index.positionOf(view.revealed);
  const { rows, revealedRow } = cache.list.get([recorded, judged, view], () =>
    place(tree, matches, view, position),
  );

  const page = rows.slice(start, start + Math.min(count, MAX_OUTLINE_ROWS));
  return {
    rows: page.map(({ node, ...placing }) => ({
      id: idOf(node, placing.depth),
      kind: node.kind,
      first: ops[node.start].index,
      last: ops[node.end - 1].index,
      ...placing,
      ...rowText(trace, index, node),
      summary: placing.open ? null : summaryOf(trace, index, matches, node),
    })),
    rowCount: rows.length,
    matchCount: matches.countIn({ start: 0, end: ops.length }),
    revealedRow,
    dtypes: [...index.dtypes].toSorted(),
    devices: [...index.devices].toSorted(),
  };
}
