import { useRef } from "preact/hooks";
import { MAX_TILE_CELLS } from "../../engine/protocol";
import { useRequest } from "../use-request";

export interface Cell {
  row: number;
  column: number;
}

const MIN_CELL_CHARACTERS = 4;
const TILE_SIDE = Math.sqrt(MAX_TILE_CELLS);

/** Along one axis. Tiles start at multiples of this and are twice as long, so one covers the view. */
export const MAX_VISIBLE_CELLS = TILE_SIDE / 2;

/** The elements around `corner`, in the slice that `leading` names. */
export function useTile(value: number, leading: number[], corner: Cell) {
  const aligned = (position: number) => position - (position % MAX_VISIBLE_CELLS);
  const window = {
    leading,
    row: aligned(corner.row),
    column: aligned(corner.column),
    rows: TILE_SIDE,
    columns: TILE_SIDE,
  };
  const answer = useRequest("tile", { value, window });

  // It only grows, so that columns do not jump about under a scroll.
  const longest = useRef(MIN_CELL_CHARACTERS);
  for (const text of answer?.result?.texts ?? []) {
    longest.current = Math.max(longest.current, text.length);
  }

  function elementAt(cell: Cell): { text: string; number: number } | undefined {
    if (!answer?.result) return undefined;
    const { params, result: tile } = answer;
    if (params.window.leading.join() !== leading.join()) return undefined;
    const row = cell.row - params.window.row;
    const column = cell.column - params.window.column;
    if (row < 0 || row >= tile.rows || column < 0 || column >= tile.columns) return undefined;
    const position = row * tile.columns + column;
    return { text: tile.texts[position], number: tile.numbers[position] };
  }

  return { elementAt, longestText: longest.current, failure: answer?.failure };
}
