import type { Tally } from "./tally";

export const REQUIRED_SHARE = 0.995;

export function lanesOf(tally: Tally): string[] {
  return [...new Set(Object.keys(tally.verdicts).map((key) => key.split(" ")[0]))];
}

/** Checks where PyTorch is the inaccurate one count neither way. */
export function passingShare({ verdicts }: Tally, lane: string): number {
  const of = (verdict: string) => verdicts[`${lane} ${verdict}`] ?? 0;
  return (of("identical") + of("rounding")) / (of("identical") + of("rounding") + of("failed"));
}

export function passes(tally: Tally): boolean {
  const shares = lanesOf(tally).map((lane) => passingShare(tally, lane));
  const isExplained = Object.keys(tally.unexplained).length === 0;
  return isExplained && shares.length > 0 && shares.every((share) => share >= REQUIRED_SHARE);
}

function byCount(counts: Record<string, number>): [string, number][] {
  return Object.entries(counts).sort(([, a], [, b]) => b - a);
}

export function summaryText(tally: Tally): string {
  const inline = (counts) =>
    byCount(counts).map(([name, n]) => `${name.replace("aten.", "")} (${n})`);
  const lanes = lanesOf(tally).map((lane) => {
    const figures = ["identical", "rounding", "pytorch", "failed"].map(
      (verdict) => `${tally.verdicts[`${lane} ${verdict}`] ?? 0} ${verdict}`,
    );
    return `${lane}: ${(100 * passingShare(tally, lane)).toFixed(3)}% pass (${figures.join(", ")})`;
  });
  return [
    ...byCount(tally.unexplained).map(
      ([key, n]) => `FAILED ${n} × ${key}\n    ${tally.examples[key]}`,
    ),
    ...byCount(tally.excused).map(([cause, n]) => `Known, ${n} × ${cause}`),
    `Integer results that PyTorch leaves open: ${inline(tally.inexactIntegers).join(", ") || "none"}`,
    `Commonest overloads that the engine lacks: ${inline(tally.lacking).slice(0, 40).join(", ") || "none"}`,
    `${Object.keys(tally.overloads).length} overloads checked`,
    ...lanes,
  ].join("\n");
}
