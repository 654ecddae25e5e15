import { type Badge, counted, type OutlineRow, type RowSummary } from "../../engine/protocol";
import { ToneIcon } from "../controls/callout";
import { Icon } from "../controls/icon";
import { useRun } from "../run-context";
import { numberText } from "../wording";
import { checkText, OutcomeMark, OUTCOMES_BY_WEIGHT } from "./checks";

export const ROW_HEIGHT = 22;
const INDENT_PX = 8;

export const BADGES: Record<Badge, { text: string; icon?: string }> = {
  raised: { text: "raised" },
  nan: { text: "NaN" },
  infinity: { text: "inf" },
  eager: { text: "≠ eager" },
  cast: { text: "cast", icon: "symbol-type-parameter" },
  transfer: { text: "transfer", icon: "arrow-swap" },
  draw: { text: "random draw", icon: "sparkle" },
};

const GROUP_ICONS: Partial<Record<OutlineRow["kind"], string>> = {
  loop: "sync",
  library: "package",
  backward: "reply",
  compiled: "zap",
  twin: "copy",
};

function headingOf(lane: string): string {
  return lane === "reference" ? "ref" : lane.replace("torch:", "pt:");
}

/** A lane's column is as wide as its heading. */
function columnStyle(lane: string) {
  return { width: `${headingOf(lane).length * 5 + 12}px` };
}

export function LaneHeadings() {
  const { lanes } = useRun().summary;
  return (
    <span class="lane-headings" aria-hidden="true">
      {lanes.map(({ id }) => (
        <span class="lane-column" style={columnStyle(id)} title={id}>
          {headingOf(id)}
        </span>
      ))}
    </span>
  );
}

interface TreeRowProps {
  row: OutlineRow;
  /** Where the keyboard is. */
  active: boolean;
  selected: boolean;
  /** Whether there is room for a verdict per lane, in place of the gravest. */
  perLane: boolean;
  onClick(): void;
  onDoubleClick(): void;
}

export function TreeRow({ row, active, selected, perLane, onClick, onDoubleClick }: TreeRowProps) {
  const script = useRun().summary.file;
  const { kind, label, detail, file, line, summary } = row;
  const icon = GROUP_ICONS[kind];
  const place = file === script || file === null ? line : `${file}:${line}`;
  const size = kind !== "op" && summary && counted(summary.opCount, "op");
  return (
    <div
      id={`outline-${row.id}`}
      class={`outline-row outline-${kind}${active ? " outline-active" : ""}`}
      role="treeitem"
      aria-level={row.depth + 1}
      aria-posinset={row.sibling}
      aria-setsize={row.siblingCount}
      aria-expanded={row.open ?? undefined}
      aria-selected={selected}
      style={{ height: `${ROW_HEIGHT}px`, paddingLeft: `${4 + row.depth * INDENT_PX}px` }}
      onClick={onClick}
      onDblClick={onDoubleClick}
    >
      <span class="outline-twistie">
        {row.open !== null && <Icon name={row.open ? "chevron-down" : "chevron-right"} />}
      </span>
      {(kind === "line" || kind === "loop") && line !== null && (
        <span class="outline-place code">{place}</span>
      )}
      {icon && <Icon name={icon} />}
      <span class="outline-text clipped" title={[label, detail, size].filter(Boolean).join("\n")}>
        <span class="outline-label">{kind === "line" && line === null ? "no line" : label}</span>{" "}
        <span class="outline-detail">{detail || size}</span>
      </span>
      {summary && <Badges summary={summary} isGroup={kind !== "op"} />}
      {summary && <Verdicts summary={summary} perLane={perLane} />}
    </div>
  );
}

function Badges({ summary, isGroup }: { summary: RowSummary; isGroup: boolean }) {
  const { finding } = summary;
  return (
    <>
      {Object.entries(BADGES).map(([badge, { text, icon }]) => {
        const count = summary.badges[badge as Badge];
        if (!count) return null;
        const label = isGroup ? `${text} in ${counted(count, "op")}` : text;
        return (
          <span class={icon ? "op-sign" : "op-alarm"} role="img" aria-label={label} title={label}>
            {icon ? <Icon name={icon} /> : text}
          </span>
        );
      })}
      {finding && (
        <span
          class="op-sign"
          role="img"
          aria-label={`${finding.severity}: ${finding.rule}`}
          title={`${finding.severity}: ${finding.rule}`}
        >
          <ToneIcon tone={finding.severity} />
        </span>
      )}
    </>
  );
}

function laneText({ outcomes, checks }: RowSummary, lane: string): string {
  if (checks?.[lane]) return `${lane}: ${checkText(checks[lane])}`;
  const counts = OUTCOMES_BY_WEIGHT.flatMap((outcome) => {
    const count = outcomes[lane][outcome];
    return count ? `${numberText(count)} ${outcome}` : [];
  });
  return `${lane}: ${counts.join(", ") || "not checked yet"}`;
}

function Verdicts({ summary, perLane }: { summary: RowSummary; perLane: boolean }) {
  const lanes = Object.keys(summary.outcomes);
  if (lanes.length === 0) return null;
  const columns = perLane ? lanes.map((lane) => [lane]) : [lanes];
  return (
    <span class="lane-columns">
      {columns.map((column) => {
        const label = column.map((lane) => laneText(summary, lane)).join("\n");
        const outcome = OUTCOMES_BY_WEIGHT.find((each) =>
          column.some((lane) => summary.outcomes[lane][each]),
        );
        return (
          <span
            class="lane-column"
            style={perLane ? columnStyle(column[0]) : undefined}
            role="img"
            aria-label={label}
            title={label}
          >
            {outcome && <OutcomeMark outcome={outcome} />}
          </span>
        );
      })}
    </span>
  );
}
