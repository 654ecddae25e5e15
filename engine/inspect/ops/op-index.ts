/** What the outline needs of each op, worked out once and added to as the run proceeds. */
import { type Badge, badges } from "../../protocol";
import { nonFiniteInRegion } from "../../trace/non-finite";
import type { Op, Site } from "../../trace/trace";
import type { TraceFolder } from "../../trace/trace-folder";
import { conversionsOf } from "../devices/conversions";
import { type Nesting, ScriptLayout } from "./script-layout";

/** A statement of the user's. There is one object for each, so `===` compares them. */
export interface Frame extends Nesting {
  file: string | null;
  line: number;
}

/** The ops that ran on behalf of the one before them, whatever lines they name. */
export function asideOf(op: Op): "twin" | "compiled" | "backward" | null {
  if (op.twinOf) return "twin";
  if (op.within) return "compiled";
  return op.backward ? "backward" : null;
}

export function badgeBit(badge: Badge): number {
  return 1 << badges.indexOf(badge);
}

function badgeBitsOf(op: Op): number {
  let bits = 0;
  for (const { version } of op.results) {
    if (version?.op !== op) continue;
    const { nan, infinity } = nonFiniteInRegion(version);
    if (nan) bits |= badgeBit("nan");
    if (infinity) bits |= badgeBit("infinity");
  }
  for (const { from, to } of conversionsOf(op)) {
    if (from.dtype !== to.dtype) bits |= badgeBit("cast");
    if (from.device !== to.device) bits |= badgeBit("transfer");
  }
  if (op.draw) bits |= badgeBit("draw");
  if (op.raised) bits |= badgeBit("raised");
  if (op.twin?.comparison?.outcome === "different") bits |= badgeBit("eager");
  return bits;
}

const indexes = new WeakMap<TraceFolder, OpIndex>();

/** Its lists are by position in the run. */
export class OpIndex {
  readonly script: ScriptLayout;
  readonly ops: readonly Op[];
  /** The user's frames, outermost first. An op that is an aside has those of the op before it. */
  readonly stacks: (readonly Frame[])[] = [];
  readonly dtypes = new Set<string>();
  readonly devices = new Set<string>();
  private readonly badgeBits: number[] = [];
  /** The ops whose results, and for a compiled call its twin's, may be yet to come. */
  private unsettled: number[] = [];
  private readonly frames = new Map<string, Frame>();
  private readonly siteStacks = new Map<Site, readonly Frame[]>();

  private constructor({ trace, source }: TraceFolder) {
    this.script = new ScriptLayout(trace.start.file, source, trace.start.language);
    this.ops = trace.ops;
  }

  static of(folder: TraceFolder): OpIndex {
    const index = indexes.get(folder) ?? new OpIndex(folder);
    indexes.set(folder, index);
    index.catchUp();
    return index;
  }

  badgesAt(position: number): number {
    return this.badgeBits[position];
  }

  /** The position of the op with this index, or of the first after it. Indices rise along a run. */
  positionOf(index: number): number {
    let [low, high] = [0, this.ops.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ops[middle].index < index) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  stackOf(site: Site): readonly Frame[] {
    let stack = this.siteStacks.get(site);
    if (!stack) {
      const places = [site, ...(site.callers ?? [])].toReversed();
      stack = places.map(({ file, line }) => this.frameAt(file, line ?? 0));
      this.siteStacks.set(site, stack);
    }
    return stack;
  }

  private frameAt(file: string | null, anyLine: number): Frame {
    const line = this.script.statementAt(file, anyLine);
    const key = `${file}:${line}`;
    const frame = this.frames.get(key) ?? { file, line, ...this.script.nestingOf(file, line) };
    this.frames.set(key, frame);
    return frame;
  }

  /** Takes in the ops that were recorded since the last call. */
  catchUp(): void {
    for (let position = this.stacks.length; position < this.ops.length; position++) {
      const op = this.ops[position];
      const inherited = asideOf(op) && this.stacks.at(-1);
      this.stacks.push(inherited || this.stackOf(op.site));
      this.unsettled.push(position);
    }
    this.unsettled = this.unsettled.filter((position) => {
      const op = this.ops[position];
      this.badgeBits[position] = badgeBitsOf(op);
      for (const { dtype, device } of op.inputs.concat(op.results)) {
        this.dtypes.add(dtype);
        this.devices.add(device);
      }
      const mayGetTwin = !op.name.startsWith("aten.") && !op.twin?.comparison;
      return !op.raised && (!op.finished || mayGetTwin);
    });
  }
}
