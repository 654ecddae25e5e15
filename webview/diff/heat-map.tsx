import { useLayoutEffect, useRef } from "preact/hooks";
import type { Diff, HeatMap } from "../../engine/protocol";
import { clamp } from "../controls/scroll-axis";
import { listText, numberText, roughly } from "../wording";
import { COLOUR_RAMP, colourOf, NON_FINITE_COLOUR } from "./colours";

const CELL_PX = 24;
const MAX_HEIGHT_PX = 144;
const MAX_BLANK_HEIGHT_PX = 48;
/** Lines between smaller cells would hide them. */
const MAX_RULED_COLUMNS = 32;
const MIN_RULED_ROW_PX = 8;

export function HeatMapView({ diff }: { diff: Diff }) {
  const { heatMap: map, shape } = diff;
  const largest = map.cells.reduce(
    (most, cell) => (Number.isFinite(cell) ? Math.max(most, cell) : most),
    0,
  );
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (context) paint(context, map, largest);
  }, [map, largest]);

  const cellSize = { width: `${100 / map.columns}%`, height: `${100 / map.rows}%` };
  const maxHeight = diff.differing > 0 ? MAX_HEIGHT_PX : MAX_BLANK_HEIGHT_PX;
  const height = clamp(map.rows * CELL_PX, CELL_PX, maxHeight);
  const ruled = map.columns <= MAX_RULED_COLUMNS && height / map.rows >= MIN_RULED_ROW_PX;
  return (
    <figure class="heat-map">
      <div
        class="heat-map-frame"
        style={{
          maxWidth: `${map.columns * 2 * CELL_PX}px`,
          height: `${height}px`,
        }}
      >
        <canvas
          ref={canvas}
          width={map.columns}
          height={map.rows}
          role="img"
          aria-label={`Heat map of the difference. The largest finite one is ${roughly(largest)}.`}
        />
        {ruled && (
          <div
            class="heat-map-rules"
            style={{ backgroundSize: `${cellSize.width} ${cellSize.height}` }}
          />
        )}
        {diff.worst && (
          <div
            class="worst-marker"
            style={{ ...cellSize, ...centreOf(diff.worst.coordinates, diff) }}
          />
        )}
      </div>
      <figcaption class="muted small">
        <Legend map={map} largest={largest} />
        {axesText(shape, map)}
      </figcaption>
    </figure>
  );
}

function Legend({ map, largest }: { map: HeatMap; largest: number }) {
  return (
    <ul class="legend">
      <li>
        <span class="swatch" /> equal
      </li>
      {largest > 0 && (
        <li>
          |A − B| 0 <span class="swatch ramp" style={{ background: COLOUR_RAMP }} />{" "}
          {roughly(largest)}
        </li>
      )}
      {!map.cells.every(Number.isFinite) && (
        <li>
          <span class="swatch" style={{ background: NON_FINITE_COLOUR }} /> inf or NaN
        </li>
      )}
      <li>
        <span class="swatch worst" /> worst
      </li>
    </ul>
  );
}

/** One pixel a cell. Equal cells stay clear, so that the theme's background shows. */
function paint(context: CanvasRenderingContext2D, map: HeatMap, largest: number): void {
  context.clearRect(0, 0, map.columns, map.rows);
  map.cells.forEach((difference, position) => {
    if (difference === 0) return;
    context.fillStyle = Number.isFinite(difference)
      ? colourOf(difference / largest)
      : NON_FINITE_COLOUR;
    context.fillRect(position % map.columns, Math.floor(position / map.columns), 1, 1);
  });
}

function centreOf(coordinates: number[], { shape, heatMap: map }: Diff) {
  const row = coordinates
    .slice(0, -1)
    .reduce((folded, coordinate, dimension) => folded * shape[dimension] + coordinate, 0);
  const column = coordinates.at(-1) ?? 0;
  return {
    left: `${(100 * (Math.floor(column / map.columnsPerCell) + 0.5)) / map.columns}%`,
    top: `${(100 * (Math.floor(row / map.rowsPerCell) + 0.5)) / map.rows}%`,
  };
}

function axesText(shape: readonly number[], { rowsPerCell, columnsPerCell }: HeatMap): string {
  const sentences = [];
  if (shape.length > 1) {
    const down = shape.length > 2 ? listText(shape.slice(0, -1)) : numberText(shape[0]);
    sentences.push(`${down} down, ${numberText(shape[shape.length - 1])} across.`);
  }
  if (rowsPerCell * columnsPerCell > 1) {
    sentences.push(`A cell shows the largest of ${rowsPerCell} × ${columnsPerCell} elements.`);
  }
  return sentences.join(" ");
}
