import { type Check, type ErrorSize, type Outcome, outcomeOf } from "../../engine/protocol";
import { Fact, Facts } from "../controls/facts";
import { Prose } from "../controls/prose";
import { ulpsText } from "../wording";

/** Shapes, not only colours, tell the verdicts apart. */
const MARKS: Record<Outcome, string> = {
  identical: "=",
  rounding: "≈",
  diverged: "≠",
  unchecked: "–",
  repeats: "↻",
};

const WHO_IS_OFF = {
  recorded: "the recorded result is off",
  lane: "this lane is off",
  both: "both are off",
};

const WHERE_IT_RAISES = {
  recorded: "works here, but raised in the script",
  lane: "raises here, but worked in the script",
  both: "raises here too",
};

const WHO_IS_NEARER = {
  recorded: "the recorded result is nearer the reference",
  lane: "this lane is nearer the reference",
};

/** What one mark for several checks shows: the first of these that any of them has. */
export const OUTCOMES_BY_WEIGHT: readonly Outcome[] = [
  "diverged",
  "rounding",
  "identical",
  "repeats",
  "unchecked",
];

export function checkText(check: Check): string {
  if (check.raises) return WHERE_IT_RAISES[check.raises];
  if (check.verdict === "unchecked") return `unchecked: ${check.reason ?? "not replayed"}`;
  const verdict = check.off ? `${check.verdict}: ${WHO_IS_OFF[check.off]}` : check.verdict;
  if (!check.repeat) return verdict;
  const outcome = check.verdict === "identical" ? "repeats" : `does not repeat, ${verdict}`;
  return `${outcome} (only tests repeatability)`;
}

export function OutcomeMark({ outcome }: { outcome: Outcome }) {
  return (
    <span class={`outcome-mark outcome-${outcome}`} aria-hidden="true">
      {MARKS[outcome]}
    </span>
  );
}

export function Checks({ checks }: { checks: Record<string, Check> }) {
  return (
    <Facts>
      {Object.entries(checks).map(([lane, check]) => (
        <Fact label={lane}>
          <OutcomeMark outcome={outcomeOf(check)} /> {checkText(check)}
          <p class="muted small">{errorText(check)}</p>
          {check.note && (
            <p class="muted small">
              <Prose text={check.note} />
            </p>
          )}
        </Fact>
      ))}
    </Facts>
  );
}

function errorText({ added, inherited, restarted, nearer }: Check): string {
  const since = restarted ? " since a gap" : "";
  const parts = [
    exceedsRounding(added) && `${ulpsText(added.ulps)} added`,
    exceedsRounding(inherited) && `${ulpsText(inherited.ulps)} inherited${since}`,
    nearer && WHO_IS_NEARER[nearer],
  ];
  return parts.filter(Boolean).join(", ");
}

/** Even a correctly rounded result is up to half a ULP off, so that much is not worth a line. */
function exceedsRounding(error: ErrorSize | undefined): error is ErrorSize {
  return error !== undefined && (typeof error.ulps === "string" || error.ulps > 0.5);
}
