import { ask } from "../host";

export interface OpSelection {
  /** The op's id. */
  index: number;
  /** Its place in the list. */
  position: number;
}

/** Null where the engine has no answer. The list, which asks the same, then shows why. */
export async function selectionAt(run: number, position: number): Promise<OpSelection | null> {
  const [op] = await ask(run, "ops", { start: position, count: 1 }).catch(() => []);
  return op ? { index: op.index, position } : null;
}

/** Ids rise along the run. They equal positions unless ops were left out, so that is tried first. */
export async function selectionOf(
  run: number,
  index: number,
  opCount: number,
): Promise<OpSelection | null> {
  let low = 0;
  let high = Math.min(index, opCount - 1);
  for (let position = high; low <= high; position = Math.floor((low + high) / 2)) {
    const found = await selectionAt(run, position);
    if (!found || found.index === index) return found;
    if (found.index < index) low = position + 1;
    else high = position - 1;
  }
  return null;
}
