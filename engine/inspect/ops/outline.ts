/**
 * A run as a tree. Each node covers a stretch of consecutive ops, and a group works out its
 * children when it is first opened, so a long loop costs little while it is folded.
 */
import type { GroupKind } from "../../protocol";
import { isView } from "../../rules/evidence/dataflow";
import type { Op } from "../../trace/trace";
import { asideOf, type Frame, type OpIndex } from "./op-index";
import { cyclesOf, periodsOf, type Stretch, stretchesOf } from "./repeats";

/** Without a loop in the source to vouch for it, twice is more often `f(a) + f(b)`. */
const FEWEST_ITERATIONS = 3;
/** On one line, a few ops in a row are more often a sum of several terms. */
const FEWEST_REPEATS_ON_A_LINE = 8;
/** A longer loop is cut into ranges, so that any iteration is a few short lists away. */
const MOST_ITERATIONS_LISTED = 100;

export interface Group extends Stretch {
  kind: GroupKind;
  children(): OutlineNode[];
  /** The iterations that it covers, counted from 0. */
  iterations?: Stretch;
  /** The script's line that starts the loop, where that is known. */
  header?: number;
}

export type OutlineNode = Group | (Stretch & { kind: "op" });

/** How far down the user's stack a stretch has been divided. */
interface Level {
  depth: number;
  /** The source's loops around it that no group stands for yet, outermost first. */
  spareLoops: readonly number[];
  /** The source's loops that a group around it stands for. */
  usedLoops: readonly number[];
  /** Inside a backward pass or a compiled call, whose ops need not follow the source's order. */
  isAside: boolean;
}

/** Consecutive ops under one statement. Null where the stack goes no deeper. */
type Visit = Stretch & { key: Frame | null };

const TOP: Level = { depth: 0, spareLoops: [], usedLoops: [], isAside: false };

function group(kind: GroupKind, { start, end }: Stretch, build: () => OutlineNode[]): Group {
  let children: OutlineNode[] | undefined;
  return { kind, start, end, children: () => (children ??= build()) };
}

function across(parts: readonly Stretch[], { start, end }: Stretch): Stretch {
  return { start: parts[start].start, end: parts[end - 1].end };
}

interface LoopPlan {
  count: number;
  /** The ops of these iterations. */
  stretchOf(iterations: Stretch): Stretch;
  bodyOf(iteration: number): OutlineNode[];
  header: number | undefined;
}

function loop({ count, stretchOf, bodyOf, header }: LoopPlan): Group {
  function over(kind: GroupKind, iterations: Stretch): Group {
    const build = () => (kind === "iteration" ? bodyOf(iterations.start) : divide(iterations));
    return Object.assign(group(kind, stretchOf(iterations), build), { iterations, header });
  }
  function divide({ start, end }: Stretch): Group[] {
    let size = 1;
    while (size * MOST_ITERATIONS_LISTED < end - start) size *= MOST_ITERATIONS_LISTED;
    return Array.from({ length: Math.ceil((end - start) / size) }, (_, i) => {
      const part = { start: start + i * size, end: Math.min(start + (i + 1) * size, end) };
      return over(part.end - part.start === 1 ? "iteration" : "iterations", part);
    });
  }
  return over("loop", { start: 0, end: count });
}

function iterationsOf(node: OutlineNode): OutlineNode[] {
  const isRange = node.kind === "loop" || node.kind === "iterations";
  return isRange ? node.children().flatMap(iterationsOf) : [node];
}

function sharedLoops(a: readonly number[], b: readonly number[] = []): readonly number[] {
  return a === b ? a : a.filter((header) => b.includes(header));
}

/** The positions among the visits at which the outermost loop goes round again. */
function iterationStarts(visits: readonly Visit[], loops: readonly number[] | null): number[] {
  const ranks = new Map<Frame | null, number>();
  for (const { key } of visits) ranks.set(key, ranks.get(key) ?? ranks.size);
  const goesRound = (from: Frame | null, to: Frame | null) => {
    if (from === to) return true;
    if (!loops || !from || !to) return (ranks.get(to) ?? 0) < (ranks.get(from) ?? 0);
    return to.line < from.line && sharedLoops(from.loops, to.loops).length === loops.length;
  };
  return [...visits.keys()].filter((i) => i === 0 || goesRound(visits[i - 1].key, visits[i].key));
}

export function outlineOf(index: OpIndex): OutlineNode[] {
  const { ops } = index;

  function statements(stretch: Stretch, level: Level): OutlineNode[] {
    const visits = stretchesOf(stretch, (position) => {
      const stack = level.isAside ? index.stackOf(ops[position].site) : index.stacks[position];
      return stack.at(level.depth) ?? null;
    });
    return foldVisits(visits, level);
  }

  function foldVisits(visits: Visit[], level: Level): OutlineNode[] {
    const nodes: OutlineNode[][] = [];
    let next = 0;
    for (const { start, end } of cyclesOf(visits.map(({ key }) => key))) {
      if (start < next) continue;
      const loops = visits
        .slice(start, end)
        .reduce(
          (shared, { key }) => sharedLoops(shared, key?.loops),
          visits[start].key?.loops ?? [],
        );
      // What only the last iteration ran is still part of it.
      const innermost = end - start > 1 ? loops.at(-1) : undefined;
      next = end;
      while (innermost && visits.at(next)?.key?.loops.includes(innermost)) next++;
      nodes.push(foldCycle(visits.slice(start, next), loops, level));
    }
    return nodes.flat();
  }

  /**
   * Where only one statement runs in every iteration, as in a training step with some logging under
   * an `if`, several iterations in a row look like one visit. Its own pattern tells them apart.
   */
  function separated(visits: Visit[], header: number, inside: Level): Visit[] {
    const frames = [...new Set(visits.map(({ key }) => key))];
    const least = Math.min(...frames.map((frame) => frame?.blockCount ?? 0));
    const always = frames.filter((frame) => frame?.blockCount === least);
    if (always.length !== 1) return visits;
    return visits.flatMap((visit) => {
      if (visit.key !== always[0]) return [visit];
      let nodes = enter(visit, { ...inside, spareLoops: [header] });
      if (nodes.length === 1 && nodes[0].kind === "line") nodes = nodes[0].children();
      const [only] = nodes;
      if (nodes.length > 1 || only.kind !== "loop" || only.header !== header) return [visit];
      return iterationsOf(only).map(({ start, end }) => ({ start, end, key: visit.key }));
    });
  }

  function foldCycle(cycle: Visit[], loops: readonly number[], level: Level): OutlineNode[] {
    if (cycle.length === 1) return enter(cycle[0], level);
    const ownLoops = loops.filter((header) => !level.usedLoops.includes(header));
    const header = ownLoops.at(-1) ?? level.spareLoops.at(-1);
    const inside = { ...level, spareLoops: [], usedLoops: [...level.usedLoops, ...loops] };
    const followsSource = ownLoops.length > 0 && !level.isAside;
    const visits = header && followsSource ? separated(cycle, header, inside) : cycle;
    const starts = iterationStarts(visits, followsSource ? loops : null);
    if (starts.length < (header ? 2 : FEWEST_ITERATIONS)) {
      return visits.flatMap((visit) => enter(visit, level));
    }
    const visitsOf = ({ start, end }: Stretch) => ({
      start: starts[start],
      end: starts.at(end) ?? visits.length,
    });
    const bodyOf = (iteration: number) => {
      const { start, end } = visitsOf({ start: iteration, end: iteration + 1 });
      return foldVisits(visits.slice(start, end), inside);
    };
    const stretchOf = (iterations: Stretch) => across(visits, visitsOf(iterations));
    return [loop({ count: starts.length, stretchOf, bodyOf, header })];
  }

  function enter(visit: Visit, level: Level): OutlineNode[] {
    if (!visit.key) return lines(visit, level);
    const unused = visit.key.loops.filter((header) => !level.usedLoops.includes(header));
    const spareLoops = [...level.spareLoops, ...unused];
    return statements(visit, { ...level, depth: level.depth + 1, spareLoops });
  }

  /** One statement's own ops. If it is all of a loop's body, only their pattern shows the loop. */
  function lines(stretch: Stretch, level: Level): OutlineNode[] {
    const parts = stretchesOf(stretch, (position) => {
      const op = ops[position];
      return (!level.isAside && asideOf(op)) || op.site.line;
    });
    const header = level.spareLoops.at(-1);
    const nodesOf = (some: typeof parts) =>
      some.map((part) =>
        typeof part.key === "string"
          ? group(part.key, part, () => statements(part, { ...TOP, isAside: true }))
          : group("line", part, () => lineBody(part, parts.length === 1 ? header : undefined)),
      );
    if (parts.length < FEWEST_ITERATIONS) return nodesOf(parts);
    const keys = numbered(parts.map(({ key }) => key));
    return withLoops(parts, periodsOf(keys, FEWEST_ITERATIONS), header, nodesOf);
  }

  function lineBody(line: Stretch, header: number | undefined): OutlineNode[] {
    const single = singles(line);
    if (single.length === 1) return single;
    const periods = periodsOf(signatures(line), header ? 2 : FEWEST_REPEATS_ON_A_LINE);
    // A pattern in a small part of the line is a library's own, or a coincidence.
    const dominant = periods.filter(({ start, end }) => end - start > 0.6 * single.length);
    return withLoops(single, dominant, header, (some) =>
      libraryCalls(across(some, { start: 0, end: some.length })),
    );
  }

  function libraryCalls(stretch: Stretch): OutlineNode[] {
    return stretchesOf(stretch, (at) => ops[at].scope?.library !== undefined).flatMap((part) =>
      part.key && part.end - part.start > 1
        ? [group("library", part, () => modules(part, 1))]
        : views(part),
    );
  }

  /** Groups a library's ops by the first `depth` names in their modules' paths. */
  function modules(stretch: Stretch, depth: number): OutlineNode[] {
    const parts = stretchesOf(stretch, (at) => {
      const names = ops[at].scope?.module?.path.split(".") ?? [];
      return names.length >= depth ? names.slice(0, depth).join(".") : "";
    });
    if (parts.length === 1 && parts[0].key) return modules(stretch, depth + 1);
    return parts.flatMap((part) =>
      part.key && part.end - part.start > 1
        ? [group("library", part, () => modules(part, depth + 1))]
        : views(part),
    );
  }

  function views(stretch: Stretch): OutlineNode[] {
    return stretchesOf(stretch, (at) => isView(ops[at])).flatMap<OutlineNode>((part) =>
      part.key && part.end - part.start > 1
        ? group("views", part, () => singles(part))
        : singles(part),
    );
  }

  function signatures({ start, end }: Stretch): number[] {
    const signature = ({ name, scope }: Op) => (scope ? `${name} ${scope.library?.line}` : name);
    return numbered(ops.slice(start, end).map(signature));
  }

  return ops.length === 0 ? [] : statements({ start: 0, end: ops.length }, TOP);
}

function singles({ start, end }: Stretch): OutlineNode[] {
  return Array.from({ length: end - start }, (_, i) => ({
    kind: "op",
    start: start + i,
    end: start + i + 1,
  }));
}

function numbered(keys: readonly unknown[]): number[] {
  const numbers = new Map<unknown, number>();
  return keys.map((key) => {
    if (!numbers.has(key)) numbers.set(key, numbers.size);
    return numbers.get(key) ?? 0;
  });
}

/** The nodes of some parts, with a loop in place of each periodic stretch of them. */
function withLoops<P extends Stretch>(
  parts: P[],
  periods: ReturnType<typeof periodsOf>,
  header: number | undefined,
  nodesOf: (parts: P[]) => OutlineNode[],
): OutlineNode[] {
  const between = (start: number, end: number) =>
    start < end ? nodesOf(parts.slice(start, end)) : [];
  const nodes = periods.flatMap(({ start, end, period }, i) => {
    const startOf = (iteration: number) => start + iteration * period;
    const folded = loop({
      count: (end - start) / period,
      stretchOf: (some) => across(parts, { start: startOf(some.start), end: startOf(some.end) }),
      bodyOf: (iteration) => between(startOf(iteration), startOf(iteration + 1)),
      header,
    });
    return [...between(periods[i - 1]?.end ?? 0, start), folded];
  });
  return nodes.concat(between(periods.at(-1)?.end ?? 0, parts.length));
}
