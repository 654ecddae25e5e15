import { type Coverage, verdicts } from "../../engine/protocol";
import { Fact, Facts } from "../controls/facts";
import { Section } from "../controls/section";
import { useRun } from "../run-context";
import { numberText } from "../wording";
import { reasonsText } from "./unchecked-work";

export function Lanes() {
  const { lanes, coverage, phase } = useRun().summary;
  if (lanes.length === 0) return null;
  return (
    <Section title="Lanes">
      <div class="stack">
        <Facts>
          {lanes.map(({ id, hardware, software }) => {
            const counts = coverage.find(({ lane }) => lane === id);
            return (
              <Fact label={id}>
                {hardware} {software && <span class="badge">software</span>}
                {counts && phase !== "recording" && <p class="muted small">{countsText(counts)}</p>}
              </Fact>
            );
          })}
        </Facts>
      </div>
    </Section>
  );
}

function countsText(coverage: Coverage): string {
  const counts = verdicts
    .filter((verdict) => coverage[verdict] > 0)
    .map((verdict) => `${numberText(coverage[verdict])} ${verdict}`)
    .join(", ");
  const reasons = coverage.unchecked > 0 ? ` (${reasonsText(coverage)})` : "";
  const repeats =
    coverage.repeats > 0 ? `; ${numberText(coverage.repeats)} only for repeatability` : "";
  return counts + reasons + repeats;
}
