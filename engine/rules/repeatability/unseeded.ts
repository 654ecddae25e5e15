/** Two runs of one line fail a comparison, because the line draws from an unseeded generator. */
import { isIdentical } from "../../replay/compare";
import type { GeneratorState } from "../../trace/events";
import type { Op, Trace, Value } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import {
  failedAnAssertion,
  type Mismatch,
  mismatchesIn,
  mismatchLink,
} from "../evidence/comparisons";
import { writersOf } from "../evidence/dataflow";
import { bySteps, stepKey } from "../evidence/loops";
import { lineText } from "../evidence/places";
import { blame, linkAt, opText } from "../evidence/wording";
import { chosenSeed, consumes, generatorText } from "../random/random-steps";

interface Source {
  /** The same step, once for each side. */
  readonly ops: readonly [Op, Op];
  readonly text: string;
  readonly fix: string;
}

function isUnseeded(state?: GeneratorState): boolean {
  return state !== undefined && "seeded" in state && !state.seeded;
}

/** Giving one generator the same seed twice shows that the script expects equal runs. */
function seedsTwice({ random }: Trace): boolean {
  const seeds = random.steps
    .filter(({ action }) => action === "seed")
    .map(({ generator, after }) => `${generator.id} ${chosenSeed(after)}`);
  return new Set(seeds).size < seeds.length;
}

/** Each turn of a step on one side, with the same turn on the other. */
function pairsOf(sides: readonly (readonly Op[])[]): [Op, Op][] {
  const [left, right] = sides.map(bySteps);
  const steps = new Map(right.map((turns) => [stepKey(turns[0]), turns]));
  return left.flatMap((turns) => {
    const others = steps.get(stepKey(turns[0])) ?? [];
    return turns.slice(0, others.length).map((op, turn): [Op, Op] => [op, others[turn]]);
  });
}

function ownDraw(trace: Trace, { ownDraws }: Mismatch): Source | null {
  const [ops] = pairsOf(ownDraws.map((side) => side.filter((op) => isUnseeded(op.draw?.before))));
  if (!ops) return null;
  const [{ name, scope, draw }] = ops;
  const seeding = draw?.generator.isDefault
    ? "Seed the default generator with the same number before each of the two runs."
    : "Seed that generator itself before each run: seeding the default one does not reach it.";
  const isDropout = /dropout/.test(name + scope?.library?.function);
  return {
    ops,
    text: `${opText(trace, ops[0])} draws from a generator that was never seeded`,
    fix: isDropout ? `${seeding} To switch dropout off, call \`eval()\` on the model.` : seeding,
  };
}

/** NumPy's and Python's draws are no ops. They show as tensors that come from outside. */
function foreignDraw(analysis: Analysis, { sides, fatal }: Mismatch): Source | null {
  const { trace, lineage } = analysis;
  const step = trace.random.steps.find(
    (each) => each.generator.library && consumes(each) && isUnseeded(each.before),
  );
  // A generator of the script's own leaves no step, so the evidence has to be stronger.
  if (!step && !(fatal && seedsTwice(trace))) return null;
  const entriesBehind = (side: Value) => {
    const behind = new Set(writersOf(side));
    for (const op of behind) for (const source of lineage.sourcesOf(op)) behind.add(source);
    const values = [side, ...[...behind].flatMap(({ inputs }) => inputs)];
    const storages = new Set(values.map(({ version }) => version?.storage));
    return analysis.ops.filter(
      ({ name, inputs }) => name.includes("lift_fresh") && storages.has(inputs[0].version?.storage),
    );
  };
  const ops = pairsOf(sides.map(entriesBehind)).find((pair) => {
    const [one, other] = pair.map(({ inputs }) => analysis.read(inputs[0]));
    return one && other && String(one.shape) === String(other.shape) && !isIdentical(one, other);
  });
  if (!ops) return null;
  if (!step) {
    return {
      ops,
      text: "This line takes in other numbers from outside PyTorch in each run, though the script gives both runs one seed",
      fix: "Give their source the same seed in each run, as in `np.random.default_rng(seed)` or `random.Random(seed)`. Neither `torch.manual_seed` nor `np.random.seed` reaches such a generator.",
    };
  }
  const call = step.generator.library === "numpy" ? "np.random.seed" : "random.seed";
  return {
    ops,
    text: `This line takes in other numbers each time, after the script drew from ${generatorText(step.generator)}, which was never seeded`,
    fix: `Call \`${call}\` before each run: \`torch.manual_seed\` does not reach that generator.`,
  };
}

export function unseededDraws(analysis: Analysis): Suspicion[] {
  const { trace, lineage, flow } = analysis;
  const isMeantToRepeat = seedsTwice(trace);
  if (!failedAnAssertion(trace) && !isMeantToRepeat) return [];
  const drawsUnseeded = trace.random.steps.some(
    (step) => consumes(step) && isUnseeded(step.before),
  );
  if (!drawsUnseeded && !(failedAnAssertion(trace) && isMeantToRepeat)) return [];
  const mismatch = mismatchesIn(lineage).find(({ fatal }) => fatal || isMeantToRepeat);
  const source = mismatch && (ownDraw(trace, mismatch) ?? foreignDraw(analysis, mismatch));
  if (!mismatch || !source) return [];
  const { ops, text, fix } = source;
  const [first] = ops;
  const ending = mismatch.fatal ? ", which ends the script" : "";
  const readers = ops.flatMap(({ results }) => results.flatMap((result) => result.readers));
  return [
    {
      rule: "nondeterminism",
      severity: mismatch.fatal ? "error" : "warning",
      ...blame(first),
      message: `Unseeded random numbers. ${text}. So the two sides of the comparison on ${lineText(mismatch.site, first.site)} differ${ending}.`,
      fix,
      chain: [linkAt(first.site, text, first), mismatchLink(mismatch)],
      spoils: [...flow.downstream([...ops, ...readers]).keys()],
      follows: ops,
    },
  ];
}
