import type { RandomAction, RandomRow, RandomView } from "../../engine/protocol";

export const ROW_HEIGHT = 22;
const BRACKET_WIDTH = 7;
const MOST_BRACKETS = 4;
const MARGIN = 12;

/** Shapes tell the actions apart without their colours. Each is centred on the origin. */
const SHAPES: Record<RandomAction, string> = {
  draw: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  seed: "M0-5L5 0L0 5L-5 0Z",
  create: "M0-4.5L4.5 0L0 4.5L-4.5 0Z",
  split: "M0-4L4.5 4H-4.5Z",
  save: "M-3.5-3.5h7v7h-7Z",
  restore: "M-3.5-3.5h7v7h-7Z",
  escape: "M-4-4L4 4M4-4L-4 4",
};

export interface Columns {
  /** Where the first track's column starts, right of the brackets. */
  left: number;
  width: number;
  /** Whether the columns are too narrow for level headings. */
  narrow: boolean;
  right: number;
}

export function columnsOf({ tracks, rows }: RandomView): Columns {
  const depth = Math.min(Math.max(...rows.map((row) => bracketsOf(row).length)), MOST_BRACKETS);
  const left = MARGIN + depth * BRACKET_WIDTH;
  const level = Math.max(...tracks.map(({ name }) => name.length), 3) * 6 + 8;
  const narrow = level * tracks.length > 100;
  const width = narrow ? 18 : level;
  return { left, width, narrow, right: left + width * tracks.length + 4 };
}

function bracketsOf({ kind, within }: RandomRow): RandomRow["within"] {
  if (kind === "step" || kind === "omitted") return within;
  return [...within, kind === "loop" ? "loop" : "fork"];
}

const middleOf = (row: number) => (row + 0.5) * ROW_HEIGHT + 0.5;

/** Each fork's and loop's bracket. One that crosses the rows left out stays open there. */
function bracketPaths(rows: RandomRow[], left: number) {
  const paths: { kind: string; d: string }[] = [];
  for (let level = 0; level < MOST_BRACKETS; level++) {
    const x = MARGIN + level * BRACKET_WIDTH + 0.5;
    const opensAt = ({ kind, within }: RandomRow) =>
      within.length === level && (kind === "fork" || kind === "loop");
    for (let first = 0; first < rows.length; first++) {
      const kind = bracketsOf(rows[first]).at(level);
      if (!kind) continue;
      let last = first;
      while (rows[last + 1] && bracketsOf(rows[last + 1])[level] && !opensAt(rows[last + 1]))
        last++;
      const reach = kind === "fork" ? left + 4 : x + 4;
      const bottom = middleOf(last) + (kind === "loop" ? 7 : 0);
      const top = `M${opensAt(rows[first]) ? reach : x} ${middleOf(first)}H${x}`;
      const foot = rows[last + 1]?.kind === "omitted" ? "" : `H${reach}`;
      paths.push({ kind, d: `${top}V${bottom}${foot}` });
      first = last;
    }
  }
  return paths;
}

/** The tracks, with time running down. The rows beside it say the same in words. */
export function TrackGraph({ view, columns }: { view: RandomView; columns: Columns }) {
  const { tracks, rows } = view;
  const height = rows.length * ROW_HEIGHT;
  const centreOf = (track: number) => columns.left + (track + 0.5) * columns.width + 0.5;
  const marks = rows.flatMap((row, at) => row.marks.map((mark) => ({ ...mark, row: at })));
  return (
    <svg class="track-graph" width={columns.right} height={height} aria-hidden="true">
      {tracks.map((_, track) => (
        <path class="track" d={`M${centreOf(track)} 0V${height}`} />
      ))}
      {bracketPaths(rows, columns.left).map(({ kind, d }) => (
        <path class={`bracket ${kind}`} d={d} />
      ))}
      {marks.map(({ row, track, sameAs }) => {
        if (!sameAs) return null;
        const [x, y] = [centreOf(track), middleOf(row)];
        const [fromX, fromY] = [centreOf(sameAs.track), middleOf(sameAs.row)];
        const bend = Math.max(x, fromX) + Math.min(9 + 2 * (row - sameAs.row), columns.width - 3);
        const d = `M${fromX} ${fromY}C${bend} ${fromY} ${bend} ${y} ${x} ${y}`;
        return <path class="same-state" d={d} />;
      })}
      {marks.map(({ row, track, action }) => (
        <path
          class={`action ${action}`}
          d={SHAPES[action]}
          transform={`translate(${centreOf(track)} ${middleOf(row)})`}
        />
      ))}
    </svg>
  );
}

/** Explains the marks that this run has. */
export function Legend({ rows }: { rows: RandomRow[] }) {
  const marks = rows.flatMap((row) => row.marks);
  const entries = Object.entries(SHAPES)
    .filter(([action]) => marks.some((mark) => mark.action === action))
    .map(([action, d]) => ({ label: action, look: `action ${action}`, d }));
  if (marks.some(({ sameAs }) => sameAs)) {
    entries.push({ label: "same state", look: "same-state", d: "M-3-5C5-5 5 5-3 5" });
  }
  return (
    <ul class="track-legend muted small" aria-label="Legend">
      {entries.map(({ label, look, d }) => (
        <li>
          <svg width="12" height="12" viewBox="-6 -6 12 12" aria-hidden="true">
            <path class={look} d={d} />
          </svg>
          {label}
        </li>
      ))}
    </ul>
  );
}
