/** What the detectors of lost digits share: which ops to try, and how a loss becomes a finding. */
import { coordinatesOf } from "../../../kernels/layout";
import { elementText } from "../../inspect/number-text";
import type { RuleName } from "../../protocol";
import type { Op, Value } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import type { Harm } from "../evidence/harm";
import type { Arrival } from "../evidence/outcomes";
import { repeatsOf, stepKey } from "../evidence/loops";
import { blame, chainOf, outcomeText, severityOf } from "../evidence/wording";
import { opsAfter } from "./consequence";

export interface Loss {
  readonly op: Op;
  readonly title: string;
  /** What the op did, with no full stop. */
  readonly account: string;
  readonly fix: string;
  readonly element: { of: Value; position: number; recorded: number; exact?: number };
  readonly arrival: Arrival & Partial<Harm>;
  /** By default, the next ops and those whose results it changed visibly. */
  readonly spoils?: Iterable<Op>;
  /** The turns of a loop that have the fault. */
  readonly turns?: readonly Op[];
}

export function suspicionOf(analysis: Analysis, rule: RuleName, loss: Loss): Suspicion {
  const { op, title, account, fix, element, arrival, turns = [op] } = loss;
  const { trace } = analysis;
  return {
    rule,
    severity: severityOf(arrival),
    ...blame(op),
    message: `${title}. ${account}. ${outcomeText(trace, arrival)}`,
    fix,
    chain: chainOf(trace, arrival, account),
    element: {
      at: coordinatesOf(element.of.shape, element.position),
      dtype: element.of.dtype,
      value: elementText(element.recorded, element.of.dtype),
      expected: element.exact === undefined ? undefined : elementText(element.exact, "float64"),
    },
    repeats: repeatsOf(trace, turns),
    spoils: loss.spoils ?? [
      ...arrival.path,
      ...(arrival.spoilt ?? []),
      ...opsAfter(analysis, op, 2),
    ],
  };
}

/** A line may hold several ops of one name, as `f(x + h) - f(x - h)` does. Their operands differ. */
export function byRoles(ops: readonly Op[]): Op[][] {
  const roles = new Map<string, Op[]>();
  for (const op of ops) {
    const role = `${stepKey(op)} ${op.inputs.map(({ version }) => version?.op?.name)}`;
    const known = roles.get(role);
    if (known) known.push(op);
    else roles.set(role, [op]);
  }
  return [...roles.values()];
}

/** One loss at most for each role, from its first, middle and last suspects. */
export async function lossesAmong(
  suspects: readonly Op[],
  examine: (op: Op) => Promise<Loss | null>,
): Promise<Loss[]> {
  const losses: Loss[] = [];
  for (const step of byRoles(suspects)) {
    for (const op of new Set([step[0], step[step.length >> 1], step[step.length - 1]])) {
      const loss = await examine(op);
      if (!loss) continue;
      losses.push({ turns: step.slice(step.indexOf(op)), ...loss });
      break;
    }
  }
  return losses;
}

export function positionOfLargest(length: number, score: (position: number) => number): number {
  let [best, largest] = [0, -Infinity];
  for (let i = 0; i < length; i++) {
    const size = score(i);
    if (size > largest) [best, largest] = [i, size];
  }
  return best;
}
