import { useState } from "preact/hooks";
import type { Comparison, DiffElement, Measure } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { listText, roughly, ulpsText } from "../wording";

const SHOWN_AT_FIRST = 3;

interface WorstElementsProps {
  comparison: Comparison;
  measure: Measure;
  cursor: readonly number[];
  onGoTo(at: readonly number[]): void;
}

export function WorstElements({ comparison, measure, cursor, onGoTo }: WorstElementsProps) {
  const [showsAll, setShowsAll] = useState(false);
  const worst = comparison.worst[measure];
  if (worst.length === 0) return null;
  const differs = comparison.differing > 0;
  const title = differs ? "Worst elements" : "Furthest from the reference";
  return (
    <div class="diff-worst">
      <h3>{title}</h3>
      <table aria-label={title}>
        {(showsAll ? worst : worst.slice(0, SHOWN_AT_FIRST)).map((element) => (
          <tbody aria-current={String(element.at) === String(cursor)}>
            <tr>
              <th scope="rowgroup" colSpan={3}>
                <Link onClick={() => onGoTo(element.at)}>{listText(element.at)}</Link>{" "}
                {differs && gapText(element, measure)}
              </th>
            </tr>
            {(["a", "b"] as const).map((side) => (
              <tr>
                <th scope="row">{side.toUpperCase()}</th>
                <td class="code">{element[side]}</td>
                <td class="muted">{offText(element, side)}</td>
              </tr>
            ))}
            {element.reference !== null && (
              <tr>
                <th scope="row">reference</th>
                <td class="code" colSpan={2}>
                  {element.reference}
                </td>
              </tr>
            )}
          </tbody>
        ))}
      </table>
      {worst.length > SHOWN_AT_FIRST && (
        <Link onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show ${worst.length - SHOWN_AT_FIRST} more`}
        </Link>
      )}
    </div>
  );
}

function gapText({ errors }: DiffElement, measure: Measure): string {
  const error = errors[measure];
  if (!Number.isFinite(Number(error))) return "differs by a NaN or an infinity";
  if (measure === "ulps") return `differs by ${ulpsText(error)}`;
  if (measure === "relative") return `differs by ${roughly(error)} of its size`;
  // A string is an integer beyond 2^53.
  const isWhole = typeof error === "string" || Number.isSafeInteger(error);
  return `differs by ${isWhole ? error : roughly(error)}`;
}

function offText({ ulpsOff }: DiffElement, side: "a" | "b"): string {
  const ulps = ulpsOff?.[side];
  if (ulps === undefined) return "";
  if (ulps === "overflow") return "overflowed";
  if (ulps === 0) return "exact";
  return Number.isFinite(Number(ulps)) ? `${ulpsText(ulps)} off` : "unlike the reference";
}
