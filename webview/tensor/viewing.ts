/** How a tensor is being looked at. Maps that share one `Viewing` move together. */
import { useCallback, useState } from "preact/hooks";
import type { Plane, Slice } from "../../engine/protocol";
import {
  type AxisName,
  type Cell,
  coordinatesOf,
  cursorCell,
  type Cut,
  firstCut,
  planeOf,
  sliceOf,
  withAxis,
  withCursor,
  withSlice,
} from "./cut";
import {
  type Camera,
  cornerOf,
  firstCamera,
  isInView,
  type Layout,
  layoutOf,
  panned,
  type Room,
  type Span,
  zoomed,
} from "./layout";

export interface Viewing {
  readonly shape: readonly number[];
  readonly cut: Cut;
  /** What the slice box says, and what is copied or saved. */
  readonly slice: Slice;
  readonly plane: Plane;
  /** The coordinates of the element under the cursor. */
  readonly cursor: readonly number[];
  readonly layout: Layout;
  readonly logScale: boolean;
  /** Moves the cursor, the sliders and the view to an element. The zoom stays. */
  goTo(coordinates: readonly number[]): void;
  /** Moves the cursor within the plane, and the view as little as keeps it in sight. */
  moveCursor(target: (from: Cell) => Cell): void;
  /** Moves a slider. The view stays where it is. */
  slide(dimension: number, index: number): void;
  setSlice(slice: Slice): void;
  setAxis(name: AxisName, dimension: number | null): void;
  /** About `anchor`, or else the cursor, or the middle if the cursor is out of sight. */
  zoomBy(factor: number, anchor?: Cell): void;
  panBy(rightPx: number, downPx: number): void;
  fit(): void;
  showValues(): void;
  setLogScale(on: boolean): void;
  /** Each map says what room it has, and null when it has none, so that all get one layout. */
  setRoom(map: string, room: Room | null): void;
}

interface State {
  cut: Cut;
  camera: Camera;
}

function firstState(shape: readonly number[]): State {
  const cut = firstCut(shape);
  return { cut, camera: firstCamera(cut) };
}

/** It starts afresh when the shape changes, and not when only the tensor does. */
export function useViewing(shape: readonly number[]): Viewing {
  const [stored, store] = useState(() => firstState(shape));
  const [logScale, setLogScale] = useState(false);
  const [rooms, setRooms] = useState<Record<string, Room>>({});
  const setRoom = useCallback((map: string, room: Room | null) => {
    setRooms(({ [map]: _, ...others }) => (room ? { ...others, [map]: room } : others));
  }, []);

  const room = sharedRoom(Object.values(rooms));
  const current = (state: State) =>
    state.cut.shape.join() === shape.join() ? state : firstState(shape);
  const update = (change: (state: State, layout: Layout) => Partial<State>) =>
    store((previous) => {
      const state = current(previous);
      return { ...state, ...change(state, layoutOf(state.cut, state.camera, room)) };
    });
  const recut = (change: (cut: Cut) => Cut) =>
    update((state) => {
      const cut = change(state.cut);
      return { cut, camera: firstCamera(cut) };
    });

  const shown = current(stored);
  return {
    shape,
    cut: shown.cut,
    slice: sliceOf(shown.cut),
    plane: planeOf(shown.cut),
    cursor: shown.cut.cursor,
    layout: layoutOf(shown.cut, shown.camera, room),
    logScale,
    goTo: (coordinates) =>
      update(({ cut, camera }) => ({
        cut: withCursor(cut, coordinates),
        camera: { ...camera, follow: "centre" },
      })),
    moveCursor: (target) =>
      update(({ cut, camera }, layout) => ({
        cut: withCursor(cut, coordinatesOf(cut, target(cursorCell(cut)))),
        camera: { ...camera, corner: cornerOf(layout), follow: "nearest" },
      })),
    slide: (dimension, index) =>
      update(({ cut }) => ({ cut: withCursor(cut, cut.cursor.with(dimension, index)) })),
    setSlice: (slice) => recut((cut) => withSlice(cut, slice)),
    setAxis: (name, dimension) => recut((cut) => withAxis(cut, name, dimension)),
    zoomBy: (factor, anchor) =>
      update(({ cut, camera }, layout) => ({
        camera: zoomed(cut, camera, room, factor, anchor ?? pointOfInterest(cut, layout)),
      })),
    panBy: (rightPx, downPx) =>
      update(({ camera }, layout) => ({ camera: panned(camera, layout, rightPx, downPx) })),
    fit: () => update(({ cut }) => ({ camera: { ...firstCamera(cut), showsValues: false } })),
    showValues: () =>
      update(({ cut, camera }, layout) => ({
        cut: withCursor(cut, coordinatesOf(cut, pointOfInterest(cut, layout))),
        camera: { ...camera, showsValues: true, follow: "centre" },
      })),
    setLogScale,
    setRoom,
  };
}

function sharedRoom(rooms: Room[]): Room {
  if (rooms.length === 0) return { width: 0, characters: 0 };
  return {
    width: Math.min(...rooms.map(({ width }) => width)),
    characters: Math.max(...rooms.map(({ characters }) => characters)),
  };
}

function pointOfInterest(cut: Cut, { rows, columns }: Layout): Cell {
  const { row, column } = cursorCell(cut);
  const middle = ({ first, visible }: Span) => first + visible / 2;
  return isInView(rows, row) && isInView(columns, column)
    ? { row: row + 0.5, column: column + 0.5 }
    : { row: middle(rows), column: middle(columns) };
}
