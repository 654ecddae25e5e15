/** What became of wrong integers. */
import type { HostTensor } from "../../../kernels/elements";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { pathTo, writersOf } from "../evidence/dataflow";
import { type Harm, harmOf } from "../evidence/harm";
import { type Arrival, fatalOp } from "../evidence/outcomes";
import { isInteger, plainName } from "./ranges";

const SELECTS = /^(where|masked_.*|index|index_put|index_select|gather|minimum|maximum|clamp.*)$/;
const TAKES_INDICES =
  /^(index.*|gather|scatter.*|take|put|embedding.*|bincount|one_hot|nll_loss.*)$/;
const ABOUT_INDICES = /out of (bounds|range)|negative|smaller than/i;
/** A smaller change to a float, relative to the largest in its tensor, is like rounding. */
const LEAST_GAP = 1e-4;
/** Of a loop, only this many first and last faulty turns are mended. */
const TURNS_AT_EACH_END = 8;

/** Whether the op may drop the wrong elements, so that dataflow alone proves nothing past it. */
function mayDrop(op: Op): boolean {
  const name = plainName(op);
  return SELECTS.test(name) || (name === "mul" && op.inputs.some(({ dtype }) => dtype === "bool"));
}

/** Whether `op` takes what `source` wrote as positions or class numbers. */
export function indexesWith(op: Op, source: Op): boolean {
  const name = plainName(op);
  if (!TAKES_INDICES.test(name)) return false;
  const candidates = /^(bincount|one_hot)$/.test(name) ? op.inputs : op.inputs.slice(1);
  return candidates.some((input) => isInteger(input.dtype) && writersOf(input).includes(source));
}

/** The way to an op that ended the script because of an index that came from the origins. */
export function badIndexFrom(analysis: Analysis, origins: readonly Op[]): Arrival | null {
  const last = fatalOp(analysis.trace);
  if (!last || !ABOUT_INDICES.test(last.raised?.message ?? "")) return null;
  const reach = analysis.flow.downstream(origins, (op) => isInteger(op.results.at(0)?.dtype));
  const source = [...reach.keys()].find((op) => indexesWith(last, op));
  if (!source) return null;
  const value = last.inputs.find((input) => writersOf(input).includes(source)) as Value;
  const outcome = { kind: "raised", site: last.site, value, fatal: true } as const;
  return { outcome, path: pathTo(source, reach) };
}

/** The weightiest outcome that the wrong elements cannot have missed. */
export function certainArrival(analysis: Analysis, origins: readonly Op[]): Arrival | null {
  return (
    badIndexFrom(analysis, origins) ??
    analysis.outcomes.reachedFrom(origins, (op, from) => !mayDrop(op) || indexesWith(op, from))
  );
}

/** What changes when each of these ops gives its tensor instead. */
export function harmOfMending(
  analysis: Analysis,
  mended: ReadonlyMap<Op, HostTensor>,
): Promise<Harm | null> {
  const turns = [...mended.keys()];
  const ends = [...turns.slice(0, TURNS_AT_EACH_END), ...turns.slice(-TURNS_AT_EACH_END)];
  return harmOf(analysis, ends, {
    matters: ({ changed, gap }) => changed > 0 || gap > LEAST_GAP,
    mend: (op) => [mended.get(op) ?? null],
  });
}
