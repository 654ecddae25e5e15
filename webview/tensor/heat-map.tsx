import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { listText, roughly } from "../wording";
import type { Colouring } from "./colour-scale";
import { type Cell, coordinatesOf, cursorCell } from "./cut";
import { isInView, labelWidthPx, lengthPx, type Span, ticksOf } from "./layout";
import { MARKS } from "./marks";
import { imageOf, paintImage, paintMarks, type PlacedPicture } from "./paint";
import type { Viewing } from "./viewing";

/** Large enough to frame a mark's badge. */
const MIN_CURSOR_PX = 13;
const ROW_TICK_GAP_PX = 28;
const COLUMN_TICK_GAP_PX = 14;

interface HeatMapProps {
  viewing: Viewing;
  pictures: PlacedPicture[];
  colouring: Colouring;
}

function useImage(placed: PlacedPicture | undefined, colouring: Colouring) {
  return useMemo(() => placed && imageOf(placed.picture, colouring), [placed, colouring]);
}

/** The cells of a map that is zoomed out. It lies in the map's cell area. */
export function HeatMap({ viewing, pictures, colouring }: HeatMapProps) {
  const { layout } = viewing;
  const { rows, columns } = layout;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [back, front] = [pictures.at(-2), pictures.at(-1)];
  const [backImage, frontImage] = [useImage(back, colouring), useImage(front, colouring)];
  const place = JSON.stringify([rows, columns, devicePixelRatio]);

  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    context.canvas.width = Math.round(lengthPx(columns) * devicePixelRatio);
    context.canvas.height = Math.round(lengthPx(rows) * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    if (back && backImage) paintImage(context, back, backImage, layout);
    if (front && frontImage) paintImage(context, front, frontImage, layout);
    if (front) paintMarks(context, front, layout);
  }, [backImage, frontImage, place]);

  const [pointer, setPointer] = useState<{ x: number; y: number } | null>(null);
  const hovered = pointer && {
    row: rows.first + pointer.y / rows.cellPx,
    column: columns.first + pointer.x / columns.cellPx,
  };
  const cursor = cursorCell(viewing.cut);
  const [top, height] = cursorAlong(rows, cursor.row);
  const [left, width] = cursorAlong(columns, cursor.column);
  return (
    <>
      <canvas
        ref={canvas}
        onPointerMove={({ offsetX, offsetY, buttons }) =>
          setPointer(buttons ? null : { x: offsetX, y: offsetY })
        }
        onPointerLeave={() => setPointer(null)}
      />
      {isInView(rows, cursor.row) && isInView(columns, cursor.column) && (
        <div class="map-cursor" style={{ top, left, width, height }} />
      )}
      {hovered && front && (
        <div class={pointer.y < 40 ? "map-hover low" : "map-hover"} aria-hidden="true">
          {listText(coordinatesOf(viewing.cut, hovered))} {blockText(front, hovered)}
        </div>
      )}
    </>
  );
}

function cursorAlong({ first, cellPx }: Span, position: number): string[] {
  const size = Math.max(cellPx, MIN_CURSOR_PX);
  return [`${(position + 0.5 - first) * cellPx - size / 2}px`, `${size}px`];
}

function blockText({ params, picture }: PlacedPicture, point: Cell): string {
  const row = Math.floor((point.row - params.window.row) / params.rowsPerBlock);
  const column = Math.floor((point.column - params.window.column) / params.columnsPerBlock);
  if (row < 0 || row >= picture.rows || column < 0 || column >= picture.columns) return "";
  const block = row * picture.columns + column;
  const mark = MARKS.find(({ bit }) => picture.marks[block] & bit);
  const text = mark?.name ?? roughly(picture.numbers[block]);
  if (params.rowsPerBlock * params.columnsPerBlock > 1) return `peak nearby: ${text}`;
  return mark ? text : `≈ ${text}`;
}

export function Ticks({ viewing }: { viewing: Viewing }) {
  const { rows, columns, marginPx } = viewing.layout;
  const { rowAxis, columnAxis } = viewing.cut;
  const labelPx = labelWidthPx(columns);
  const across = ticksOf(columns, labelPx + COLUMN_TICK_GAP_PX).filter(
    // A label may overhang the cells, but not the map.
    ({ offsetPx }) => offsetPx + labelPx / 2 < lengthPx(columns) + 10,
  );
  return (
    <div aria-hidden="true">
      {columnAxis !== null &&
        across.map(({ index, offsetPx }) => (
          <span class="map-tick across" style={{ left: `${marginPx + offsetPx}px` }}>
            {index}
          </span>
        ))}
      {rowAxis !== null &&
        ticksOf(rows, ROW_TICK_GAP_PX).map(({ index, offsetPx }) => (
          <span
            class="map-tick down"
            style={{ marginTop: `${offsetPx}px`, width: `${marginPx}px` }}
          >
            {index}
          </span>
        ))}
    </div>
  );
}
