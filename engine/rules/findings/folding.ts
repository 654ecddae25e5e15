/** One root cause gives one finding. What follows from it is folded under it. */
import { type Finding, ruleNames, severities } from "../../protocol";
import type { Suspicion } from "../analysis";
import { lineKey } from "../evidence/places";

interface Root {
  finding: Finding;
  /** The indices of the ops that it blames or spoils. */
  ops: Set<number | null>;
}

function rankOf({ severity }: Finding): number {
  return severities.indexOf(severity);
}

function startOf({ op, chain }: Finding): number {
  return op ?? chain.find((link) => link.op !== null)?.op ?? Number.MAX_SAFE_INTEGER;
}

function precedenceOf({ rule }: Finding): number {
  return ruleNames.findIndex((name) => name === rule);
}

function opsOf({ op, chain, spoils }: Suspicion): Set<number | null> {
  const spoilt = spoils ? Array.from(spoils, ({ index }) => index) : chain.map((link) => link.op);
  return new Set([op, ...spoilt].filter((index) => index !== null));
}

function isSame(a: Pick<Finding, "rule" | "file" | "line">, b: Finding): boolean {
  return a.rule === b.rule && lineKey(a) === lineKey(b);
}

function explains({ finding, ops }: Root, later: Suspicion): boolean {
  // A note has shown no harm, so it cannot be why something else did harm.
  if (finding.severity === "note" && later.severity !== "note") return false;
  const marks = [later.op, ...Array.from(later.follows ?? [], ({ index }) => index)];
  return isSame(finding, later) || marks.some((index) => ops.has(index));
}

function absorb(root: Root, later: Suspicion): void {
  const { finding } = root;
  for (const index of opsOf(later)) root.ops.add(index);
  if (rankOf(later) < rankOf(finding)) finding.severity = later.severity;
  if ([finding, ...(finding.consequences ?? [])].some((known) => isSame(known, later))) return;
  const { rule, op, file, line, message } = later;
  finding.consequences = [...(finding.consequences ?? []), { rule, op, file, line, message }];
}

export function findingOf({ spoils: _spoils, follows: _follows, ...finding }: Suspicion): Finding {
  return finding;
}

/** Errors, warnings and then notes, each in the order of their causes. */
export function fold(suspicions: readonly Suspicion[]): Finding[] {
  const isNote = ({ severity }: Finding) => Number(severity === "note");
  const inOrder = suspicions.toSorted(
    (a, b) => isNote(a) - isNote(b) || startOf(a) - startOf(b) || precedenceOf(a) - precedenceOf(b),
  );
  const roots: Root[] = [];
  for (const suspicion of inOrder) {
    const root = roots.find((each) => explains(each, suspicion));
    if (root) absorb(root, suspicion);
    else roots.push({ finding: findingOf(suspicion), ops: opsOf(suspicion) });
  }
  return roots.map(({ finding }) => finding).sort((a, b) => rankOf(a) - rankOf(b));
}
