import type { Op, Version } from "./trace";

export interface NonFinite {
  nan: boolean;
  infinity: boolean;
}

/** What the version's own region holds, by its statistics or the probe's summary. */
export function nonFiniteInRegion({ statistics, summary }: Version): NonFinite {
  if (statistics) {
    const infinities = statistics.positiveInfinityCount + statistics.negativeInfinityCount;
    return { nan: statistics.nanCount > 0, infinity: infinities > 0 };
  }
  const extremes = summary ? [Number(summary.min), Number(summary.max)] : [];
  return {
    nan: extremes.some(Number.isNaN),
    infinity: extremes.some((extreme) => Math.abs(extreme) === Infinity),
  };
}

const inStorage = new WeakMap<Version, NonFinite>();

/** What any part of the storage may hold, without reading bytes. A view of it may be clean. */
export function nonFiniteInStorage(version: Version | null): NonFinite {
  const unknown: Version[] = [];
  let known = version;
  for (; known && !inStorage.has(known); known = known.parent) unknown.push(known);
  let found = (known && inStorage.get(known)) ?? { nan: false, infinity: false };
  for (const link of unknown.reverse()) {
    const own = nonFiniteInRegion(link);
    found = { nan: found.nan || own.nan, infinity: found.infinity || own.infinity };
    inStorage.set(link, found);
  }
  return found;
}

/** Whether the op wrote a NaN or an infinity. */
export function wroteNonFinite(op: Op): boolean {
  return op.results.some(({ version }) => {
    if (version?.op !== op) return false;
    const { nan, infinity } = nonFiniteInRegion(version);
    return nan || infinity;
  });
}

/** Whether the op wrote a kind of non-finite value that none of its inputs can have held. */
export function madeNonFinite(op: Op): boolean {
  return op.results.some(({ version }) => {
    if (version?.op !== op) return false;
    const own = nonFiniteInRegion(version);
    if (!own.nan && !own.infinity) return false;
    const given = op.inputs.map((input) => nonFiniteInStorage(input.version));
    const newNan = own.nan && !given.some(({ nan }) => nan);
    return newNan || (own.infinity && !given.some(({ infinity }) => infinity));
  });
}
