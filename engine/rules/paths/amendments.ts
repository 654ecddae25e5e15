/** Looks for one change to one step that makes two sides agree in float64. */
import { roundedText } from "../../inspect/number-text";
import { type Call, type CallArgument, isTensorArgument } from "../../ops/call";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { shortName } from "../evidence/dataflow";
import { stepKey } from "../evidence/loops";
import { Float64Run } from "./float64-run";
import { gapBetween, type Judgement } from "./judgement";
import { maskChanges } from "./masks";
import { elementsOf } from "./parting";

// Work is counted in elements, as in `harmOf`.
const WORK_PER_OP = 10_000;
const WORK_PER_SEARCH = 30e6;
const MOST_NUMBERS = 4;
/** A change counts where it leaves at most this share of the gap. */
const GAP_LEFT = 0.01;

export interface Change {
  /** It completes "They agree with …". */
  readonly text: string;
  /** It takes something out, so the other side may be the one that lacks it. */
  readonly removes?: boolean;
  /** In place of the advice to use `text`. */
  readonly fix?: string;
  apply(call: Call): Call;
}

export interface Amendment {
  readonly side: number;
  readonly op: Op;
  readonly text: string;
  readonly removes: boolean;
  readonly fix?: string;
}

function withArgument(text: string, position: number, argument: CallArgument): Change {
  return { text, apply: (call) => ({ ...call, args: call.args.with(position, argument) }) };
}

function withKeyword(text: string, name: string, argument: CallArgument): Change {
  return { text, apply: (call) => ({ ...call, kwargs: { ...call.kwargs, [name]: argument } }) };
}

function conventions(name: string, { kwargs }: Call): Change[] {
  if (/^(var|std)(_mean)?$/.test(name)) {
    return Number(kwargs.correction ?? 1) === 0
      ? [withKeyword("the unbiased variance (`correction=1`)", "correction", 1n)]
      : [withKeyword("the biased variance (`correction=0`)", "correction", 0n)];
  }
  if (name === "addmm") return [{ ...withKeyword("no bias", "beta", 0), removes: true }];
  if (/^scaled_dot_product.*[^d]$/.test(name)) {
    return [{ ...withKeyword("no scale on its scores", "scale", 1), removes: true }];
  }
  if (name !== "gelu") return [];
  const other = kwargs.approximate === "tanh" ? "none" : "tanh";
  return [withKeyword(`\`approximate="${other}"\``, "approximate", other)];
}

function transposes(name: string, { args }: Call): Change[] {
  if (!/mm$|^mv$/.test(name)) return [];
  const transposed = (argument: CallArgument): CallArgument => {
    if (!isTensorArgument(argument)) return argument;
    const { strides } = argument;
    return { ...argument, strides: [...strides.slice(0, -2), ...strides.slice(-2).reverse()] };
  };
  return ["right", "left"].flatMap((hand, fromEnd) => {
    const position = args.length - 1 - fromEnd;
    const operand = args[position];
    if (!isTensorArgument(operand) || operand.shape.at(-1) !== operand.shape.at(-2)) return [];
    const apply = (call: Call) => ({
      ...call,
      args: call.args.with(position, transposed(call.args[position])),
    });
    return [{ text: `the ${hand} operand transposed`, apply }];
  });
}

function dimensions(name: string, { args: [self, dim] }: Call): Change[] {
  if (!/^((log_|safe_)?softmax|cumsum|sum|mean|var|std|amax|logsumexp)$/.test(name)) return [];
  const used = Array.isArray(dim) && dim.length === 1 ? dim[0] : dim;
  if (!isTensorArgument(self) || typeof used !== "bigint") return [];
  const rank = self.shape.length;
  return [...self.shape.keys()]
    .filter((other) => other !== (Number(used) + rank) % rank)
    .map((other) => {
      const argument = Array.isArray(dim) ? [BigInt(other)] : BigInt(other);
      return withArgument(`\`dim=${other}\` in place of ${used}`, 1, argument);
    });
}

/** The positions of an epsilon, a scale or the like. Most integers are dimensions. */
function numberPositions(name: string, { args }: Call): number[] {
  const takesIntegers = /^(add|sub|mul|div|pow)_?$/.test(name);
  const isNumber = (argument: CallArgument) =>
    typeof argument === "number" || (takesIntegers && typeof argument === "bigint");
  return [...args.keys()].filter((position) => isNumber(args[position]));
}

function numbers(name: string, call: Call, others: readonly number[]): Change[] {
  return numberPositions(name, call).flatMap((position) => {
    const used = Number(call.args[position]);
    const neutral = /^(mul|div)/.test(name) ? [1, Math.sqrt(used)] : [0];
    return [...new Set([...others, ...neutral])]
      .filter((other) => other !== used && Number.isFinite(other))
      .map((other) =>
        withArgument(`${roundedText(other)} in place of ${roundedText(used)}`, position, other),
      );
  });
}

function numbersIn(analysis: Analysis, ops: readonly Op[]): number[] {
  const used = ops.flatMap((op) => {
    const call = analysis.callOf(op);
    return numberPositions(shortName(op), call).map((position) => Number(call.args[position]));
  });
  return [...new Set(used)];
}

/** The turns of each step, told apart by their numbers too: one line may hold several `mul`. */
function likeCalls(ops: readonly Op[]): Op[][] {
  const groups = new Map<string, Op[]>();
  for (const op of ops) {
    const constants = JSON.stringify(op.args, (key, value: unknown) =>
      key === "tensor" ? 0 : value,
    );
    const key = `${stepKey(op)} ${constants}`;
    const group = groups.get(key) ?? [];
    group.push(op);
    groups.set(key, group);
  }
  return [...groups.values()];
}

/** Tries `firstSide` first, and on each side the `suspects` first. A step in a loop changes at every turn. */
export async function amendmentFor(
  analysis: Analysis,
  { parting: { own, steps }, sides, exactGap }: Judgement,
  firstSide: number,
  suspects: readonly Op[],
): Promise<Amendment | null> {
  for (const side of [firstSide, 1 - firstSide]) {
    const cost = elementsOf(own[side]) + WORK_PER_OP * own[side].length;
    let left = WORK_PER_SEARCH;
    const [mine, theirs] = [side, 1 - side].map((each) => numbersIn(analysis, steps[each]));
    const others = theirs
      .sort((a, b) => Number(mine.includes(a)) - Number(mine.includes(b)))
      .slice(0, MOST_NUMBERS);
    const isSuspect = (turns: Op[]) => Number(turns.some((op) => suspects.includes(op)));
    for (const turns of likeCalls(steps[side]).sort((a, b) => isSuspect(b) - isSuspect(a))) {
      const [name, call] = [shortName(turns[0]), analysis.callOf(turns[0])];
      const changes = [conventions, transposes, dimensions].flatMap((kind) => kind(name, call));
      const ends = [call, analysis.callOf(turns[turns.length - 1])];
      for (const change of [
        ...maskChanges(name, ends),
        ...changes,
        ...numbers(name, call, others),
      ]) {
        if (left < 0) break;
        left -= cost;
        const rewrite = (op: Op, given: Call) => (turns.includes(op) ? change.apply(given) : given);
        const run = await Float64Run.of(analysis, own[side], rewrite);
        const amended = run.read(sides[side].value);
        if (amended && gapBetween(amended, sides[1 - side].exact) <= GAP_LEFT * exactGap) {
          const { text, fix, removes = false } = change;
          return { side, op: turns[0], text, fix, removes };
        }
      }
    }
  }
  return null;
}
