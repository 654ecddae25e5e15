import { elementCount } from "../../kernels/layout";
import { type Node, schedule } from "../../kernels/primitives";
import type { Plan } from "../ops/plan";
import { FIRST_REPEATS } from "../trace/budget";
import { madeNonFinite } from "../trace/non-finite";
import type { Op } from "../trace/trace";

// Work is counted, not timed, so that a run is checked the same way on every machine. A unit is one
// element of one primitive, which takes about 50 ns over all lanes with a software GPU.
const WORK_PER_OP = 30_000;
const MULTIPLIES_PER_UNIT = 32;
/** With no lowering to count, each element of an op's tensors stands for this many. */
const UNITS_UNLOWERED = 10;
const LARGEST_OP = 150e6;
/** Up to here every op is checked. */
const CHECK_ALL_UNTIL = 300e6;
/** From there to here, a call site's first repeats and ever fewer of its later ones. */
const CHECK_SOME_UNTIL = 1200e6;

function workOf(node: Node): number {
  const elements = node.kind === "data" ? 0 : elementCount(node.shape);
  return node.kind === "matmul"
    ? elements * (1 + node.left.shape[2] / MULTIPLIES_PER_UNIT)
    : elements;
}

/** A view computes nothing, but comparing it reads every element, even of an expanded one. */
function workIn({ results }: Plan): number[] {
  const values = results.map(({ value }) => value);
  const viewed = values.filter(({ node }) => node.kind === "data");
  const computing = schedule(values.map(({ node }) => node)).map(workOf);
  return [...computing, ...viewed.map(({ shape }) => elementCount(shape))];
}

function isPowerOfTwo(count: number): boolean {
  return (count & (count - 1)) === 0;
}

/** Chooses the ops of a long run that are replayed. */
export class Sampler {
  private spent = 0;

  /** Before the op is planned, since planning 100,000 skipped ops would take seconds. */
  skips(op: Op): "sampled out" | "over budget" | null {
    if (this.spent < CHECK_ALL_UNTIL) return null;
    if (op.repeat >= FIRST_REPEATS && !isPowerOfTwo(op.repeat) && !madeNonFinite(op))
      return "sampled out";
    return this.spent < CHECK_SOME_UNTIL ? null : "over budget";
  }

  /** Counts the op's work, unless it is too much for one op. */
  affords(task: Plan | Op): boolean {
    const parts =
      "requirements" in task
        ? workIn(task)
        : [...task.inputs, ...task.results].map(
            ({ shape }) => elementCount(shape) * UNITS_UNLOWERED,
          );
    const work = parts.reduce((sum, part) => sum + part, WORK_PER_OP);
    if (work > LARGEST_OP) return false;
    this.spent += work;
    return true;
  }
}
