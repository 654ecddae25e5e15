import type { RandomRow, RandomView } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Fact, Facts } from "../controls/facts";

interface RowStatesProps {
  view: RandomView;
  row: RandomRow;
  onChoose(row: number): void;
}

/** The states before and after a row, for each generator that it touched. */
export function RowStates({ view, row, onChoose }: RowStatesProps) {
  if (row.kind === "loop") return <p class="muted">The rows in its bracket ran {row.label}.</p>;
  if (row.marks.length === 0) return <p class="muted verbatim">{row.label}</p>;
  return (
    <>
      {row.marks.map(({ track, action, before, after, lastPass, sameAs }) => (
        <div role="group" aria-label={`${view.tracks[track].name} ${action}`}>
          <p class="state-heading">
            <b class={action === "escape" ? "escaped" : undefined}>{action}</b>{" "}
            {view.tracks[track].description}
          </p>
          <Facts>
            {before !== null && <Fact label="before">{before}</Fact>}
            <Fact label="after">{after}</Fact>
            {row.within.includes("loop") && (
              <Fact label="last pass">{lastPass?.after ?? "the same state"}</Fact>
            )}
            {sameAs && (
              <Fact label="same as">
                <Link onClick={() => onChoose(sameAs.row)}>{rowName(view.rows[sameAs.row])}</Link>
              </Fact>
            )}
          </Facts>
        </div>
      ))}
    </>
  );
}

function rowName({ label, line }: RandomRow): string {
  return line === null ? label : `${label}, line ${line}`;
}
