import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp, ScrollAxis } from "../controls/scroll-axis";
import { useWidth } from "../controls/use-width";
import { type Cell, MAX_VISIBLE_CELLS, useTile } from "./use-tile";

const ROW_HEIGHT = 18;
const MAX_VISIBLE_ROWS = 8;
const SCROLL_BAR_PX = 12;
/** Of the 11 px code font. Monospace fonts are at most about 0.6 em wide. */
const CHARACTER_PX = 6.65;
const CELL_PADDING_PX = 10;

interface ValueGridProps {
  value: number;
  leading: number[];
  rows: number;
  columns: number;
  cursor: Cell;
  onMove(cursor: Cell): void;
}

/** Shows whole cells only, since a clipped number reads as another number. */
export function ValueGrid({ value, leading, rows, columns, cursor, onMove }: ValueGridProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState<Cell>({ row: 0, column: 0 });
  const corner = { row: Math.round(first.row), column: Math.round(first.column) };
  const tile = useTile(value, leading, corner);

  const cellWidth = widthOf(Math.max(tile.longestText, String(columns - 1).length));
  const room = useWidth(scroller) - widthOf(String(rows - 1).length);
  const visibleRows = Math.min(rows, MAX_VISIBLE_ROWS);
  const visibleColumns = clamp(
    Math.floor(room / cellWidth),
    1,
    Math.min(columns, MAX_VISIBLE_CELLS),
  );
  const down = new ScrollAxis(rows, visibleRows, ROW_HEIGHT);
  const across = new ScrollAxis(columns, visibleColumns, cellWidth);

  useLayoutEffect(() => {
    const row = down.showing(corner.row, cursor.row);
    const column = across.showing(corner.column, cursor.column);
    setFirst({ row, column });
    scroller.current?.scrollTo(across.offsetOf(column), down.offsetOf(row));
  }, [cursor.row, cursor.column, visibleColumns, cellWidth]);

  const onScroll = ({ scrollTop, scrollLeft }: HTMLElement) =>
    setFirst({
      row: down.afterScroll(first.row, scrollTop),
      column: across.afterScroll(first.column, scrollLeft),
    });
  const onKeyDown = (event: KeyboardEvent) => {
    const moved = cursorAfterKey(event.key, cursor, columns);
    if (!moved) return;
    event.preventDefault();
    onMove(moved);
  };

  const rowsShown = range(down.clamp(corner.row), visibleRows);
  const columnsShown = range(across.clamp(corner.column), visibleColumns);
  const height = (visibleRows + 1) * ROW_HEIGHT + (across.travel > 0 ? SCROLL_BAR_PX : 0);
  const cell = (row: number, column: number) => {
    const element = tile.elementAt({ row, column });
    const selected = row === cursor.row && column === cursor.column;
    return (
      <td
        id={selected ? "value-cursor" : undefined}
        class={element && !Number.isFinite(element.number) ? "non-finite" : undefined}
        aria-selected={selected}
        onClick={() => onMove({ row, column })}
      >
        {element?.text ?? "…"}
      </td>
    );
  };

  return (
    <>
      {tile.failure && <p role="alert">{tile.failure}</p>}
      <div
        ref={scroller}
        class="value-grid"
        tabIndex={-1}
        style={{ height: `${height}px` }}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        <div
          style={{
            width: `calc(100% + ${across.travel}px)`,
            height: `calc(100% + ${down.travel}px)`,
          }}
        >
          <table
            class="code"
            role="grid"
            aria-label="Values"
            aria-activedescendant="value-cursor"
            tabIndex={0}
            onKeyDown={onKeyDown}
          >
            <thead>
              <tr>
                <td />
                {columnsShown.map((column) => (
                  <th scope="col" style={{ width: `${cellWidth}px` }}>
                    {column}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rowsShown.map((row) => (
                <tr>
                  <th scope="row">{row}</th>
                  {columnsShown.map((column) => cell(row, column))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </div>
    </>
  );
}

function widthOf(characters: number): number {
  return Math.ceil(characters * CHARACTER_PX + CELL_PADDING_PX);
}

function range(start: number, length: number): number[] {
  return Array.from({ length }, (_, offset) => start + offset);
}

function cursorAfterKey(key: string, { row, column }: Cell, columns: number): Cell | undefined {
  const targets: Partial<Record<string, Cell>> = {
    ArrowUp: { row: row - 1, column },
    ArrowDown: { row: row + 1, column },
    ArrowLeft: { row, column: column - 1 },
    ArrowRight: { row, column: column + 1 },
    PageUp: { row: row - MAX_VISIBLE_ROWS, column },
    PageDown: { row: row + MAX_VISIBLE_ROWS, column },
    Home: { row, column: 0 },
    End: { row, column: columns - 1 },
  };
  return targets[key];
}
