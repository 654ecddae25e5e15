/** Whether the script treats a table of all pairs as one, or as if it had an element per sample. */
import { elementCount, sameShape } from "../../../kernels/layout";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { failureOf } from "../evidence/comparisons";
import { pathTo, type Reach, shortName, writersOf } from "../evidence/dataflow";
import type { Crossing } from "./crossings";
import { isElementwise, isLibraryLoss, isLossKernel, reduces, totals } from "./op-kinds";

const MOST_FOLLOWED = 200;
/** A table of targets is read at every turn of a loop, and a few turns show how. */
const READERS_FOLLOWED = 12;
/** These leave a mean of squares, or of products, what it is. */
const NEUTRAL = /^(add|r?sub|mul|div|neg|to_copy|clone|sum|mean)$/;

function isTable({ shape, strides }: Value, crossing: Crossing): boolean {
  const isExpanded = strides.some((stride, axis) => stride === 0 && shape[axis] > 1);
  return !isExpanded && elementCount(shape) >= elementCount(crossing.shape);
}

/** The forward ops that pass the table on element by element, and the first that do not. */
export function spreadOf({ flow }: Analysis, origins: readonly Op[]): Reach {
  let left = MOST_FOLLOWED * origins.length;
  const passesOn = (op: Op) =>
    isElementwise(op) || (isLossKernel(op) && op.results.at(0)?.shape.length !== 0);
  const isEarly = (next: Op, from: Op) =>
    flow.consumersOf(from).slice(0, READERS_FOLLOWED).includes(next);
  return flow.downstream(
    origins,
    (next, from) => !next.backward && passesOn(from) && isEarly(next, from) && left-- > 0,
  );
}

function isTotal({ results }: Op): boolean {
  return results.every(({ shape }) => elementCount(shape) === 1);
}

function squares(op: Op): boolean {
  if (shortName(op) === "mul") return op.inputs.length === 2 && op.inputs[0] === op.inputs[1];
  return shortName(op) === "square" || (shortName(op) === "pow" && op.args[1] === 2);
}

/** For a column that the script shaped itself, only the plainest per-sample formulas count. */
function isPerSampleFormula({ op, origin }: Crossing, path: Op[], isTrained: boolean): boolean {
  if (path.some(isLibraryLoss)) return true;
  if (origin === "here" && !isTrained) return false;
  const others = path.slice(1).filter((each) => squares(each) || !NEUTRAL.test(shortName(each)));
  if (others.length === 1 && squares(others[0])) return path.some((each) => /sub/.test(each.name));
  if (shortName(op) === "mul") return others.length === 0 && isTrained;
  if (origin === "here") return false;
  if (shortName(op) === "eq") return others.length === 0;
  return isTrained && others.length === 1 && shortName(others[0]) === "abs";
}

/** An overlap of maps that is meant for all pairs keeps both axes of samples. This one sums over one. */
function poolsPairs({ op, column, flat, origin }: Crossing, next: Op): boolean {
  const isOverlap = /^(mul|bitwise_and|logical_and)$/.test(shortName(op));
  const areMaps = flat.shape.length > 2 && column.shape.length > flat.shape.length;
  if (origin !== "earlier" || !isOverlap || !areMaps || !totals(next)) return false;
  return isTotal(next) || sameShape(next.results[0].shape, flat.shape.slice(0, 1));
}

export interface Context {
  /** Ops whose result is a table only because of a doubtful broadcast. */
  readonly doubtful: Reach;
  /** The indices of the ops that a backward pass went through. */
  readonly trained: ReadonlySet<number | null | undefined>;
}

/** From the crossing to the op that shows it to be a mistake. Null where all pairs seem meant. */
export function misuseOf(analysis: Analysis, crossing: Crossing, context: Context): Op[] | null {
  const { op, origin } = crossing;
  if (isLibraryLoss(op)) return pathToTotal(analysis, op);
  const spread = spreadOf(analysis, [op]);
  const isOwn = (writer: Op) => spread.has(writer) || context.doubtful.has(writer);
  const ends: Op[] = [];
  for (const next of spread.keys()) {
    if (next.raised) continue;
    const meetsTable = next.inputs.some(
      (input) => isTable(input, crossing) && !writersOf(input).some(isOwn),
    );
    if (meetsTable) return null;
    if (isElementwise(next) || next.scalar !== undefined) continue;
    const sumsAnAxis = totals(next) && (origin === "layer" || origin === "data");
    const collapses = isLossKernel(next) || (reduces(next) && isTotal(next)) || sumsAnAxis;
    if (collapses || poolsPairs(crossing, next)) ends.push(next);
    else if (!isIndifferent(next, crossing, origin === "layer")) return null;
  }
  const paths = ends.map((end) => pathTo(end, spread));
  if (origin === "layer") return paths.at(0) ?? [op];
  const isLastWork = spread.has(analysis.ops[analysis.ops.length - 1]);
  if (origin === "data" && ends.length === 0 && isLastWork && failureOf(analysis.trace))
    return [op];
  const counts = (path: Op[]) => {
    const end = path[path.length - 1];
    if (origin === "data" && isTotal(end)) return true;
    const isPlain = path.slice(1).every((each) => NEUTRAL.test(shortName(each)));
    if (isPlain && poolsPairs(crossing, end)) return true;
    return isPerSampleFormula(crossing, path, context.trained.has(end.index));
  };
  return paths.find(counts) ?? null;
}

function pathToTotal(analysis: Analysis, op: Op): Op[] {
  const spread = spreadOf(analysis, [op]);
  return pathTo([...spread.keys()].find(reduces) ?? op, spread);
}

/** Collecting results says nothing about which shape was meant. */
function isIndifferent(op: Op, { shape }: Crossing, isFromLayer: boolean): boolean {
  const isWhole = op.inputs.some((input) => sameShape(input.shape, shape));
  return isFromLayer && isWhole && /^(cat|stack)$/.test(shortName(op));
}
