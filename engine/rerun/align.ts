/** Pairs the ops of two runs whose sequences may differ a little. */
import { diffArrays } from "diff";
import { sameShape } from "../../kernels/layout";
import { isView, shortName } from "../rules/evidence/dataflow";
import type { Op, Site, Value } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";

export type Pair = readonly [a: Op, b: Op];
type Match = readonly [a: number, b: number];

/** Myers's algorithm takes the square of the edits, so it gives up beyond this many. */
const MOST_EDITS = 1500;
/** How far from a pair a better partner is looked for. */
const NEIGHBOURS = 8;
const MOST_COPIES_IN_A_ROW = 16;

/** Views, casts, moves and copies, which one run often has and the other lacks. */
export function passesThrough(op: Op): boolean {
  return op.inputs.length > 0 && (isView(op) || /^(to_copy|clone)$/.test(shortName(op)));
}

/** Its arguments other than tensors, dtypes and devices. */
export function plainArguments({ args, kwargs }: Op): string {
  const text = (argument: unknown): string => {
    if (Array.isArray(argument)) return `[${argument.map(text).join(", ")}]`;
    if (typeof argument !== "object" || argument === null) return JSON.stringify(argument);
    return "tensor" in argument ? "tensor" : String(Object.values(argument)[0]);
  };
  const named = Object.entries(kwargs)
    .filter(([name]) => !/^(dtype|device|layout|pin_memory|non_blocking)$/.test(name))
    .map(([name, argument]) => `${name}=${text(argument)}`);
  return [...args.map(text), ...named].join(", ");
}

function commonRun(a: number[], b: number[]): Match[] | null {
  const changes = diffArrays(a, b, { maxEditLength: MOST_EDITS });
  if (!changes) return null;
  const matches: Match[] = [];
  let [i, j] = [0, 0];
  for (const { added, removed, count } of changes) {
    if (added) j += count;
    else if (removed) i += count;
    else for (let left = count; left > 0; left--) matches.push([i++, j++]);
  }
  return matches;
}

/** The most matches that are in order in B. They come in order in A. */
function longestInOrder(matches: readonly Match[]): Match[] {
  interface Link {
    match: Match;
    previous: Link | undefined;
  }
  // By length: the chain that ends earliest in B.
  const chains: Link[] = [];
  for (const match of matches) {
    let [low, high] = [0, chains.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (chains[middle].match[1] < match[1]) low = middle + 1;
      else high = middle;
    }
    chains[low] = { match, previous: low > 0 ? chains[low - 1] : undefined };
  }
  const longest: Match[] = [];
  for (let link = chains.at(-1); link; link = link.previous) longest.push(link.match);
  return longest.reverse();
}

/** So many edits come from a loop, where each op's nth turn belongs with its nth turn. */
function commonByTurns(a: number[], b: number[]): Match[] {
  const waiting = new Map<number, number[]>(b.map((key) => [key, []]));
  for (let j = b.length - 1; j >= 0; j--) waiting.get(b[j])?.push(j);
  const matches = a.flatMap((key, i): Match[] => {
    const j = waiting.get(key)?.pop();
    return j === undefined ? [] : [[i, j]];
  });
  return longestInOrder(matches);
}

/** An op with a null key is paired with none. */
type Key = (op: Op) => string | null;

function pairByKey(a: readonly Op[], b: readonly Op[], key: Key): Pair[] {
  const numbers = new Map<string, number>();
  const [keyedA, keyedB] = [a, b].map((ops) =>
    ops.flatMap((op) => {
      const text = key(op);
      if (text === null) return [];
      if (!numbers.has(text)) numbers.set(text, numbers.size);
      return [{ op, number: numbers.get(text) as number }];
    }),
  );
  // Keys that one side lacks would only cost edits.
  const [inA, inB] = [keyedA, keyedB].map((side) => new Set(side.map(({ number }) => number)));
  const left = keyedA.filter(({ number }) => inB.has(number));
  const right = keyedB.filter(({ number }) => inA.has(number));
  const [x, y] = [left, right].map((side) => side.map(({ number }) => number));
  const matches = commonRun(x, y) ?? commonByTurns(x, y);
  return matches.map(([i, j]) => [left[i].op, right[j].op]);
}

/** The latest op that computed a value, behind any views and casts. */
function computedBy(value: Value | undefined): Op | null {
  for (let step = 0; value && step < MOST_COPIES_IN_A_ROW; step++) {
    const writer: Op | null = value.version?.op ?? null;
    if (!writer || !passesThrough(writer)) return writer;
    value = writer.inputs[0];
  }
  return null;
}

function giveSameShape(a: Op, b: Op): boolean {
  const [first, second] = [a.results.at(0), b.results.at(0)];
  return !!first && !!second && sameShape(first.shape, second.shape);
}

/** An output that nothing computes on, as when the script only prints it. */
function isLast(op: Op): boolean {
  return !passesThrough(op) && op.results.every(({ readers }) => readers.every(passesThrough));
}

/** The text of each site's line and of its callers' lines, which stays when their numbers shift. */
function siteTexts({ trace, source }: TraceFolder): [Site, string][] {
  const lines = source.split(/\r\n?|\n/);
  const textOf = ({ file, line }: Pick<Site, "file" | "line">) =>
    file === trace.start.file && line !== null ? lines[line - 1]?.trim() : file;
  return [...new Set(trace.ops.map(({ site }) => site))].map((site) => [
    site,
    [site, ...(site.callers ?? [])].map(textOf).join("\n"),
  ]);
}

export class Alignment {
  /** The scripts' own ops, in order. */
  readonly a: Op[];
  readonly b: Op[];
  /** Both ways. */
  private readonly partners = new Map<Op, Op>();

  constructor(a: TraceFolder, b: TraceFolder) {
    [this.a, this.b] = [a, b].map(({ trace }) => trace.ops.filter((op) => !op.twinOf));
    const lineOf = new Map([...siteTexts(a), ...siteTexts(b)]);
    const shapes = (op: Op) => `${op.name} ${op.inputs.map(({ shape }) => shape).join(" ")}`;
    const call = (op: Op) => `${shapes(op)} ${plainArguments(op)}`;
    // Each key pairs what the stricter ones left.
    const keys: Key[] = [
      (op) => `${call(op)} ${lineOf.get(op.site)}`,
      call,
      shapes,
      (op) => (passesThrough(op) ? null : op.name),
    ];
    for (const key of keys) {
      for (const [left, right] of this.gaps()) {
        for (const pair of pairByKey(left, right, key)) this.join(...pair);
      }
    }
    for (const ops of [this.a, this.b]) this.preferLinked(ops);
    this.pairByRole();
  }

  partnerOf(op: Op): Op | undefined {
    return this.partners.get(op);
  }

  /** Their earlier partners are left without one. */
  private join(a: Op, b: Op): void {
    for (const earlier of [this.partners.get(a), this.partners.get(b)]) {
      if (earlier) this.partners.delete(earlier);
    }
    this.partners.set(a, b).set(b, a);
  }

  /** The unpaired ops that lie between the same two pairs, where both runs have some. */
  private gaps(): [Op[], Op[]][] {
    const [left, right] = [this.a, this.b].map((ops) => {
      const gaps: Op[][] = [[]];
      for (const op of ops) {
        if (this.partners.has(op)) gaps.push([]);
        else gaps[gaps.length - 1].push(op);
      }
      return gaps;
    });
    return left.flatMap((gap, i) =>
      gap.length > 0 && right[i].length > 0 ? [[gap, right[i]]] : [],
    );
  }

  /** How many of the ops that feed the two, or that they feed, are paired with each other. */
  private linksBetween(one: Op, other: Op): number {
    const neighboursOf = ({ inputs, results }: Op) => [
      results.at(0)?.readers.at(0),
      ...inputs.map(computedBy),
    ];
    const theirs = neighboursOf(other);
    return neighboursOf(one).filter((op, i) => (op ? this.partners.get(op) : op) === theirs[i])
      .length;
  }

  /** Where one run has an op twice and the other once, its name may have picked the wrong one. */
  private preferLinked(ops: readonly Op[]): void {
    for (const [at, spare] of ops.entries()) {
      if (this.partners.has(spare)) continue;
      const rival = ops.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS).find((op) => {
        const partner = op.name === spare.name && this.partners.get(op);
        if (!partner || !giveSameShape(spare, partner)) return false;
        return this.linksBetween(spare, partner) > this.linksBetween(op, partner);
      });
      if (rival) this.join(spare, this.partners.get(rival) as Op);
    }
  }

  /** A fused op and the last of its parts have other names, but their results go to the same place. */
  private pairByRole(): void {
    const joinIfFree = (a: Op | null | undefined, b: Op | null | undefined) => {
      const areFree = a && b && !this.partners.has(a) && !this.partners.has(b);
      if (areFree && !a.twinOf && !b.twinOf && giveSameShape(a, b)) this.join(a, b);
    };
    const gaps = this.gaps();
    for (const a of this.a) {
      const b = this.partners.get(a);
      if (b?.name !== a.name) continue;
      a.inputs.forEach((input, i) => joinIfFree(computedBy(input), computedBy(b.inputs[i])));
    }
    for (const [left, right] of gaps) joinIfFree(left.findLast(isLast), right.findLast(isLast));
  }
}
