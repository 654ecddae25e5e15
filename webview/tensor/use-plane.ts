/** Fetches what a map shows: a tile of exact values or a picture, whichever the zoom calls for. */
import { useMemo, useRef, useState } from "preact/hooks";
import type { Plane, TensorRef } from "../../engine/protocol";
import { useRequest } from "../use-request";
import { type Extent, extentOf } from "./colour-scale";
import { type Cell, rangeAlong } from "./cut";
import { pictureWindow, tileWindow } from "./layout";
import { type Mark, markOf, MARKS } from "./marks";
import type { PlacedPicture } from "./paint";
import { same } from "./same";
import type { Viewing } from "./viewing";

export interface PlaneContents {
  /** Back to front: the whole plane, which fills in around a pan, then the latest picture. */
  pictures: PlacedPicture[];
  valueAt(cell: Cell): { text: string; number: number } | null;
  /** Of the values that have come for this tensor. It only grows, so columns do not jump about. */
  longestText: number;
  /** Of what is in hand, to colour by until the whole tensor's is known. */
  extent: Extent | null;
  marks: Mark[];
  /** Whether anything has come for this tensor, be it a failure. */
  answered: boolean;
  busy: boolean;
  /** Set where the picture is of a sample. It reads all that is in view. */
  readWhole: (() => void) | null;
  failure: string | null;
}

function axesOf(plane: Plane) {
  return [plane.rowAxis, plane.columnAxis].map((axis) => [axis, rangeAlong(plane, axis)]);
}

export function usePlane(tensor: TensorRef, viewing: Viewing, wanted: boolean): PlaneContents {
  const { plane, layout } = viewing;
  const { showsValues } = layout;
  const tileParams = { tensor, plane, window: tileWindow(layout) };
  const part = { tensor, plane, ...pictureWindow(layout) };
  const [wholePart, setWholePart] = useState<typeof part | null>(null);
  const pictureParams = { ...part, whole: same(wholePart, part) };
  const tileAnswer = useRequest("tile", wanted && showsValues ? tileParams : null);
  const pictureAnswer = useRequest("picture", wanted && !showsValues ? pictureParams : null);
  const isOfTensor = (answer: { params: { tensor: TensorRef } } | null) =>
    same(answer?.params.tensor, tensor);
  const answer = showsValues ? tileAnswer : pictureAnswer;
  const busy = !same(answer?.params, showsValues ? tileParams : pictureParams);

  const latest = useMemo(
    () => pictureAnswer?.result && { params: pictureAnswer.params, picture: pictureAnswer.result },
    [pictureAnswer],
  );
  const backdrop = useRef<PlacedPicture | null>(null);
  if (latest && !busy && !showsValues && layout.zoom === 1) backdrop.current = latest;
  const pictures: PlacedPicture[] = [];
  const behind = backdrop.current;
  if (behind && behind !== latest && isOfTensor(behind) && same(behind.params.plane, plane)) {
    pictures.push(behind);
  }
  // The last plane's picture stays while a slider moves, so that nothing flickers.
  if (latest && isOfTensor(latest) && same(axesOf(latest.params.plane), axesOf(plane))) {
    pictures.push(latest);
  }

  const longest = useRef({ tensor, length: 0 });
  if (!same(longest.current.tensor, tensor)) longest.current = { tensor, length: 0 };
  for (const { length } of (isOfTensor(tileAnswer) && tileAnswer?.result?.texts) || []) {
    longest.current.length = Math.max(longest.current.length, length);
  }

  function valueAt(cell: Cell) {
    if (!tileAnswer?.result || !isTileCurrent) return null;
    const { params, result: tile } = tileAnswer;
    const row = cell.row - params.window.row;
    const column = cell.column - params.window.column;
    if (row < 0 || row >= tile.rows || column < 0 || column >= tile.columns) return null;
    const position = row * tile.columns + column;
    return { text: tile.texts[position], number: tile.numbers[position] };
  }
  const isTileCurrent = isOfTensor(tileAnswer) && same(tileAnswer?.params.plane, plane);

  const result = isOfTensor(answer) ? answer?.result : null;
  const inHand = useMemo(() => {
    if (!result) return { extent: null, marks: [] };
    const holds = (mark: Mark) =>
      "marks" in result
        ? result.marks.some((bits) => bits & mark.bit)
        : result.numbers.some((number) => markOf(number) === mark);
    return { extent: extentOf(result.numbers), marks: MARKS.filter(holds) };
  }, [result]);

  return {
    pictures,
    valueAt,
    longestText: longest.current.length,
    ...inHand,
    answered: isOfTensor(tileAnswer) || isOfTensor(pictureAnswer),
    busy,
    readWhole: !showsValues && pictures.at(-1)?.picture.sampled ? () => setWholePart(part) : null,
    failure: busy ? null : (answer?.failure ?? null),
  };
}
