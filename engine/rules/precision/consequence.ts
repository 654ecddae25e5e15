/** Every op rounds, so a loss counts only where it grows into a visible error. */
import { isFloat } from "../../../kernels/dtype";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { baseName } from "../evidence/dataflow";
import type { Effect } from "../evidence/effect";
import { type Harm, harmOf } from "../evidence/harm";
import { tensorOf } from "./numbers";

/** Ordinary bfloat16 rounding stays under this share of a tensor's largest element. */
export const VISIBLE_GAP = 0.05;

const MAGNITUDES = /^(abs|square|linalg_vector_norm|norm|a?max|allclose|isclose|equal)$/;
const KEEPS_A_DIFFERENCE = /^(div|to_copy|clone|neg)$/;
const DISTANCES = /^(dist|mse_loss|l1_loss|allclose|isclose|equal)$/;

function takesMagnitude(op: Op): boolean {
  const name = baseName(op);
  if (name === "mul") return op.inputs.length === 2 && op.inputs[0] === op.inputs[1];
  return name === "pow" ? op.args[1] === 2 : MAGNITUDES.test(name);
}

/** A difference of which only the size is taken, as in `(a - b).abs().max()`. */
export function isErrorMeasure({ flow }: Analysis, op: Op): boolean {
  if (DISTANCES.test(baseName(op))) return true;
  if (!/^r?sub$/.test(baseName(op))) return false;
  const onlyMeasured = (from: Op, depth: number): boolean => {
    const readers = flow.consumersOf(from).filter((next) => !next.backward);
    const passesOn = (next: Op) =>
      depth > 0 && KEEPS_A_DIFFERENCE.test(baseName(next)) && onlyMeasured(next, depth - 1);
    return readers.length > 0 && readers.every((next) => takesMagnitude(next) || passesOn(next));
  };
  return onlyMeasured(op, 2);
}

/** The ops within a few steps of this one, itself left out. */
export function opsAfter({ flow }: Analysis, op: Op, steps: number): Op[] {
  const reached = new Set<Op>();
  let front = [op];
  for (let step = 0; step < steps; step++) {
    front = [...new Set(front.flatMap((each) => flow.consumersOf(each)))];
    for (const next of front) reached.add(next);
  }
  return [...reached];
}

/** An index or a count is wrong however little it is off. */
export function isOffBy(gap: number): (effect: Effect) => boolean {
  return (effect) => effect.gap >= gap || typeof effect.worst.faulty === "bigint";
}

/** The harm of giving the recorded numbers in place of the exact ones. */
export function harmAgainst(
  analysis: Analysis,
  exact: ReadonlyMap<Value, Float64Array>,
  matters: (effect: Effect) => boolean = isOffBy(VISIBLE_GAP),
): Promise<Harm | null> {
  const origins = [...exact.keys()].flatMap(({ version }) => version?.op ?? []);
  const mend = (op: Op) =>
    op.results.map((value) => {
      const numbers = exact.get(value);
      return numbers ? tensorOf(value.shape, numbers) : analysis.read(value);
    });
  return harmOf(analysis, origins, { matters, mend });
}

/** The spoilt ops on the way to the outcome, up to any that measures an error and so magnifies it. */
export function spoiltBeforeMeasure(analysis: Analysis, { path, spoilt }: Harm): Op[] {
  const measure = path.findIndex((op, i) => i > 0 && isErrorMeasure(analysis, op));
  return (measure < 0 ? path : path.slice(0, measure)).filter((op) => spoilt.has(op));
}

/** Whether floats are far off, as opposed to a near tie that fell the other way. */
export function spoilsFloats(analysis: Analysis, harm: Harm): boolean {
  return isFloat(spoiltBeforeMeasure(analysis, harm).at(0)?.results.at(0)?.dtype ?? "");
}
