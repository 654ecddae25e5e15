/** Which ops use a storage, and how long it lives. */
import type { Storage } from "../../trace/storages";
import type { Op, Trace, Value } from "../../trace/trace";

export function storageOf(trace: Trace, { version }: Value): Storage | undefined {
  return version ? trace.storages.byId.get(version.storage) : undefined;
}

/** The index of the last op that started while it was alive. */
export function lastAliveAt({ isFreed, freedAfter }: Storage): number {
  return isFreed ? (freedAfter?.index ?? -1) : Infinity;
}

/** The locals of a `main()` are freed after the last op, and count as lasting. */
export function lastsToTheEnd(trace: Trace, value: Value): boolean {
  const storage = storageOf(trace, value);
  return !storage || lastAliveAt(storage) >= trace.ops.length - 1;
}

const usersByOps = new WeakMap<readonly Op[], Map<number, Op[]>>();

/** The ops that took any view of a storage as an argument, in order. */
export function usersOf(ops: readonly Op[], storage: number | undefined): readonly Op[] {
  let users = usersByOps.get(ops);
  if (!users) {
    users = new Map();
    usersByOps.set(ops, users);
    for (const op of ops) {
      for (const { version } of op.inputs) {
        if (!version) continue;
        const known = users.get(version.storage);
        if (!known) users.set(version.storage, [op]);
        else if (known.at(-1) !== op) known.push(op);
      }
    }
  }
  return users.get(storage ?? -1) ?? [];
}

/** Where the script read a storage's elements from op `since` on, with or without an op. */
export function valuesSeen(trace: Trace, storage: number | undefined, since: number): Value[] {
  const observed = trace.observations.filter(({ opCount }) => opCount > since);
  const compared = trace.comparisons
    .flatMap(({ actual, expected }) => [actual, expected])
    .filter(({ version }) => version);
  return [...observed.map(({ value }) => value), ...compared].filter(
    ({ version }) => version?.storage === storage,
  );
}
