/** Finds what repeats in a sequence. All ranges are half-open. */

export interface Stretch {
  start: number;
  end: number;
}

/** The stretches over which `keyAt` stays the same. */
export function stretchesOf<K>(
  { start, end }: Stretch,
  keyAt: (position: number) => K,
): (Stretch & { key: K })[] {
  const stretches: (Stretch & { key: K })[] = [];
  for (let position = start; position < end; position++) {
    const key = keyAt(position);
    const last = stretches.at(-1);
    if (last && last.key === key) last.end++;
    else stretches.push({ start: position, end: position + 1, key });
  }
  return stretches;
}

/** Cuts a sequence wherever no key is on both sides, so that each outermost cycle stays whole. */
export function cyclesOf(keys: readonly unknown[]): Stretch[] {
  const lastSeen = new Map<unknown, number>();
  keys.forEach((key, position) => lastSeen.set(key, position));
  const cycles: Stretch[] = [];
  for (let start = 0, end = 0; start < keys.length; start = end) {
    end = start + 1;
    for (let at = start; at < end; at++) end = Math.max(end, (lastSeen.get(keys[at]) ?? at) + 1);
    cycles.push({ start, end });
  }
  return cycles;
}

const LONGEST_PERIOD = 256;

/** The stretches that are one pattern, `period` long, at least `fewest` times over. */
export function periodsOf(keys: readonly number[], fewest: number) {
  const found: (Stretch & { period: number })[] = [];
  for (let start = 0; start < keys.length;) {
    let best = { start, end: start, period: 0 };
    const longest = Math.min(LONGEST_PERIOD, (keys.length - start) / fewest);
    for (let period = 1; period <= longest; period++) {
      // A multiple of a period finds the same stretch again, unless it reaches past its end.
      if (period % best.period === 0 && start + period < best.end) continue;
      let end = start + period;
      while (end < keys.length && keys[end] === keys[end - period]) end++;
      const times = Math.floor((end - start) / period);
      end = start + times * period;
      if (times >= fewest && end > best.end) best = { start, end, period };
    }
    if (best.period > 0) found.push(best);
    start = Math.max(best.end, start + 1);
  }
  return found;
}
