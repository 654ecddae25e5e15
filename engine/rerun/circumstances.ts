/** What differs around two runs' ops: environments, settings and generator states. */
import { describeGenerator } from "../inspect/random-tracks";
import type { NamedDifference } from "../protocol";
import { describeState, stateIdentity } from "../random/describe";
import type { RandomStep } from "../trace/random-history";
import type { Op, Trace } from "../trace/trace";
import type { Pair } from "./align";

type Entries = Readonly<Record<string, string>>;

function differingEntries(a: Entries, b: Entries): NamedDifference[] {
  const [first, second] = [a, b].map((entries) => new Map(Object.entries(entries)));
  return [...new Set([...first.keys(), ...second.keys()])]
    .map((name) => ({ name, a: first.get(name) ?? null, b: second.get(name) ?? null }))
    .filter((entry) => entry.a !== entry.b);
}

export function environmentDifferences(a: Trace, b: Trace): NamedDifference[] {
  const entriesOf = ({ environment, start, standIn }: Trace) => ({
    ...environment,
    language: start.language,
    ...(standIn && { "stand-in for": standIn }),
  });
  return differingEntries(entriesOf(a), entriesOf(b));
}

/** Each setting as it was at the first pair of ops where it differs. */
export function settingDifferences(pairs: readonly Pair[]): NamedDifference[] {
  const found = new Map<string, NamedDifference>();
  let last: Op["settings"][] = [];
  for (const [a, b] of pairs) {
    if (a.settings === last[0] && b.settings === last[1]) continue;
    last = [a.settings, b.settings];
    for (const entry of differingEntries(a.settings, b.settings)) {
      if (!found.has(entry.name)) found.set(entry.name, entry);
    }
  }
  return [...found.values()];
}

/** By generator, the steps that left it in a new state. */
function changesIn({ random }: Trace): Map<string, RandomStep[]> {
  const changes = new Map<string, RandomStep[]>();
  for (const step of random.steps) {
    const name = describeGenerator(step.generator);
    const steps = changes.get(name) ?? [];
    const previous = steps.at(-1);
    if (!previous || stateIdentity(previous.after) !== stateIdentity(step.after)) steps.push(step);
    changes.set(name, steps);
  }
  return changes;
}

function stepText(step: RandomStep | undefined): string | null {
  if (!step) return null;
  const place = step.site.line === null ? "" : ` on line ${step.site.line}`;
  return `${describeState(step.after)}, after the ${step.action}${place}`;
}

export function generatorDifferences(a: Trace, b: Trace): NamedDifference[] {
  const [first, second] = [changesIn(a), changesIn(b)];
  return [...new Set([...first.keys(), ...second.keys()])].flatMap((name) => {
    const [left, right] = [first.get(name) ?? [], second.get(name) ?? []];
    const isApart = (_: RandomStep, i: number) =>
      !left[i] || !right[i] || stateIdentity(left[i].after) !== stateIdentity(right[i].after);
    const at = (left.length > right.length ? left : right).findIndex(isApart);
    return at < 0 ? [] : [{ name, a: stepText(left.at(at)), b: stepText(right.at(at)) }];
  });
}
