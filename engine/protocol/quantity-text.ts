/** Quantities in words, alike in the terminal and in the panel. */

/** Such as "1 op" or "1,200 ops". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "512 B" or "1.5 MiB". */
export function bytesText(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = units.findLastIndex((_, i) => i === 0 || bytes >= 1024 ** i);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** A tolerance as one would type it. */
export function boundText(bound: number): string {
  return bound > 0 && bound < 1e-3 ? bound.toExponential() : String(bound);
}
