import { type Colouring, cssColour, rgbOf } from "./colour-scale";
import { cursorCell } from "./cut";
import { lengthPx, ROW_PX, type Span } from "./layout";
import { markOf } from "./marks";
import { indexAt } from "./slice";
import type { PlaneContents } from "./use-plane";
import type { Viewing } from "./viewing";

/** Faint enough for the theme's own text colour to stay readable on it. */
const TINT = 0.16;

interface ValueGridProps {
  viewing: Viewing;
  contents: PlaneContents;
  colouring: Colouring | null;
  cursorId: string;
}

function positionsOf({ first, visible }: Span): number[] {
  return Array.from({ length: visible }, (_, offset) => first + offset);
}

/** The rows of a grid. The map's frame has the grid's role, so the focus survives a zoom. */
export function ValueGrid({ viewing, contents, colouring, cursorId }: ValueGridProps) {
  const { rows, columns, marginPx } = viewing.layout;
  const { rowAxis, columnAxis } = viewing.cut;
  const cursor = cursorCell(viewing.cut);

  const cell = (row: number, column: number) => {
    const value = contents.valueAt({ row, column });
    const mark = value && markOf(value.number);
    const colour = mark ? rgbOf(mark.colour) : value && colouring?.colourOf(value.number);
    const selected = row === cursor.row && column === cursor.column;
    return (
      <td
        role="gridcell"
        id={selected ? cursorId : undefined}
        class={mark ? "marked" : undefined}
        aria-colindex={column + 2}
        aria-selected={selected}
        style={colour ? { "--hue": cssColour(colour), "--tint": cssColour(colour, TINT) } : {}}
      >
        {value?.text ?? "…"}
      </td>
    );
  };

  return (
    <table role="none" style={{ width: `${marginPx + lengthPx(columns)}px` }}>
      <thead>
        <tr role="row" aria-rowindex={1} style={{ height: `${ROW_PX}px` }}>
          <th role="none" style={{ width: `${marginPx}px` }} />
          {positionsOf(columns).map((column) => (
            <th role="columnheader" aria-colindex={column + 2}>
              {columnAxis === null ? "value" : indexAt(columns.range, column)}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {positionsOf(rows).map((row) => (
          <tr role="row" aria-rowindex={row + 2} style={{ height: `${ROW_PX}px` }}>
            <th role={rowAxis === null ? "none" : "rowheader"}>
              {rowAxis !== null && indexAt(rows.range, row)}
            </th>
            {positionsOf(columns).map((column) => cell(row, column))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
