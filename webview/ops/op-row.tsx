import type { OpRow } from "../../engine/protocol";
import { useRun } from "../run-context";
import { shortOpName, tensorText } from "../wording";
import { CheckMark, checkText } from "./checks";

export const ROW_HEIGHT = 38;

function headingOf(lane: string): string {
  return lane === "reference" ? "ref" : lane;
}

/** A lane's column is as wide as its heading. */
function columnStyle(lane: string) {
  return { width: `${headingOf(lane).length * 5 + 12}px` };
}

export function LaneHeadings() {
  const { lanes } = useRun().summary;
  return (
    <div class="lane-headings muted" aria-hidden="true">
      {lanes.map(({ id }) => (
        <span class="lane-column" style={columnStyle(id)} title={id}>
          {headingOf(id)}
        </span>
      ))}
    </div>
  );
}

interface OpListRowProps {
  /** Undefined while its page loads. */
  op: OpRow | undefined;
  position: number;
  selected: boolean;
  onClick(): void;
}

export function OpListRow({ op, position, selected, onClick }: OpListRowProps) {
  const { opCount } = useRun().summary;
  return (
    <div
      id={`op-${position}`}
      class="op-row"
      role="option"
      aria-selected={selected}
      aria-posinset={position + 1}
      aria-setsize={opCount}
      style={{ height: `${ROW_HEIGHT}px` }}
      onClick={onClick}
    >
      {op ? <OpSummary op={op} /> : <span class="muted">…</span>}
    </div>
  );
}

/** They lead the second line, since a narrow panel clips the first after the op's name. */
function tagsOf({ twinOf, twin, backward, autocast }: OpRow): string[] {
  return [
    twinOf !== undefined && "twin",
    twin?.outcome === "different" && "differs from eager",
    backward && "backward",
    autocast && "autocast",
  ].filter((tag) => typeof tag === "string");
}

function OpSummary({ op }: { op: OpRow }) {
  const { lanes, file, phase } = useRun().summary;
  const outputs = op.outputs.map(tensorText).join(", ");
  const nonFinite = op.outputs.some((output) => output.nonFinite);
  const unfinished = phase === "recording" ? "running" : "did not finish";
  return (
    <>
      <div class="op-line">
        <span class="op-title clipped" title={`${op.name} ${outputs}`}>
          <span class="op-name">{shortOpName(op.name)}</span>{" "}
          {nonFinite && <span class="non-finite small">inf/NaN </span>}
          <span class="muted small">{op.finished ? outputs : unfinished}</span>
        </span>
        {lanes.map(({ id }) => {
          const check = op.checks[id];
          const label = `${id}: ${check ? checkText(check) : "not checked yet"}`;
          return (
            <span
              class="lane-column"
              style={columnStyle(id)}
              role="img"
              aria-label={label}
              title={label}
            >
              {check && <CheckMark check={check} />}
            </span>
          );
        })}
      </div>
      <div class="code clipped muted" title={op.source ?? undefined}>
        {op.line !== null && (
          <span class="op-place">{op.file === file ? op.line : `${op.file}:${op.line}`}</span>
        )}{" "}
        {tagsOf(op).map((tag) => (
          <span class="op-tag">{tag}</span>
        ))}
        {op.source}
      </div>
    </>
  );
}
