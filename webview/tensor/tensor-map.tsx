import "./tensor-map.css";
import { useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Figures, TensorRef } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { useWidth } from "../controls/use-width";
import { ask } from "../host";
import { useSubject } from "../run-context";
import { useRequest } from "../use-request";
import { listText, numberText } from "../wording";
import { colouringOf, type Extent, scaleOf } from "./colour-scale";
import { cursorCell } from "./cut";
import { HeatMap, Ticks } from "./heat-map";
import { EDGE_PX, isInView, lengthPx, pictureWindow, ROW_PX, type Span } from "./layout";
import { BoolLegend, ColourLegend, MarkLegend } from "./legend";
import { useMapInput } from "./map-input";
import { same } from "./same";
import { useDarkTheme } from "./use-dark-theme";
import { usePlane } from "./use-plane";
import { ValueGrid } from "./value-grid";
import type { Viewing } from "./viewing";

/** Wide enough for the heading "value". */
const MIN_VALUE_CHARACTERS = 5;

interface TensorMapProps {
  tensor: TensorRef;
  viewing: Viewing;
  /** Names the map for a screen reader. */
  label: string;
  /** Forces the colour scale, so that two maps can be compared by eye. */
  extent?: Extent | null;
}

/** A heat map that zooms down to a grid of exact values. */
export function TensorMap(props: TensorMapProps) {
  const [drawn, setDrawn] = useState<TensorRef | null>(null);
  const answer = useRequest("figures", drawn && { tensor: drawn });
  const figures = same(answer?.params.tensor, props.tensor) ? answer?.result : null;
  return <MapWithFigures {...props} figures={figures ?? null} onDrawn={setDrawn} />;
}

interface MapWithFiguresProps extends TensorMapProps {
  figures: Figures | null;
  /** Figures take a pass over the whole tensor, so they are best asked for after this. */
  onDrawn(tensor: TensorRef): void;
}

export function MapWithFigures(props: MapWithFiguresProps) {
  const { tensor, viewing, label, figures, onDrawn } = props;
  const { layout, cut, setRoom } = viewing;
  const { rows, columns, marginPx, showsValues } = layout;
  const id = useId();
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const empty = viewing.shape.includes(0);

  const [measured, setMeasured] = useState(false);
  const contents = usePlane(tensor, viewing, !empty && (measured || showsValues));
  const characters = Math.max(contents.longestText, MIN_VALUE_CHARACTERS);
  useLayoutEffect(() => {
    // A hidden map keeps the room it had, and with it its place in the plane.
    if (width === 0) return;
    setRoom(id, { width, characters });
    setMeasured(true);
  }, [id, setRoom, width, characters]);
  useLayoutEffect(() => () => setRoom(id, null), [id, setRoom]);
  useEffect(() => {
    if (contents.answered || empty) onDrawn(tensor);
  }, [contents.answered, empty, JSON.stringify(tensor)]);

  const dark = useDarkTheme();
  const isBool = figures?.dtype === "bool";
  const extent = isBool ? { min: 0, max: 1 } : (props.extent ?? figures?.extent ?? contents.extent);
  const least = !props.extent && figures ? 2 ** figures.exponents.lowest : undefined;
  const colouring = useMemo(
    () => colouringOf(scaleOf(extent ?? { min: 0, max: 0 }, viewing.logScale, least), dark),
    [extent?.min, extent?.max, viewing.logScale, least, dark],
  );

  const { jump, notice } = useJump(tensor, viewing);
  const input = useMapInput(viewing, jump);
  const cursor = cursorCell(cut);
  const cursorShown = isInView(rows, cursor.row) && isInView(columns, cursor.column);
  const roles = showsValues
    ? ({
        role: "grid",
        "aria-label": `Values of ${label}`,
        "aria-readonly": true,
        "aria-rowcount": rows.range.count + 1,
        "aria-colcount": columns.range.count + 1,
        "aria-activedescendant": cursorShown ? `${id}-cursor` : undefined,
      } as const)
    : ({
        role: "application",
        "aria-label": `Heat map of ${label}. Arrow keys move the cursor, Enter shows the values.`,
      } as const);
  const cellArea = {
    top: `${ROW_PX}px`,
    left: `${marginPx}px`,
    width: `${lengthPx(columns)}px`,
    height: `${lengthPx(rows)}px`,
  };

  const absence = empty ? "The tensor has no elements." : figures?.missing;
  const nonFiniteCount = figures?.nonFiniteCount ?? 0;
  const failure = contents.failure ?? notice;
  return (
    <div class="tensor-map" ref={element}>
      {absence ? (
        <p class="muted verbatim">{absence}</p>
      ) : (
        <>
          <AxisTitles viewing={viewing} />
          <div
            class="map-frame code"
            tabIndex={0}
            aria-busy={contents.busy}
            style={{ height: `${ROW_PX + lengthPx(rows) + EDGE_PX}px` }}
            {...roles}
            {...input}
          >
            {showsValues ? (
              <ValueGrid
                viewing={viewing}
                contents={contents}
                colouring={extent && colouring}
                cursorId={`${id}-cursor`}
              />
            ) : (
              <Ticks viewing={viewing} />
            )}
            <div class="map-cells" style={cellArea}>
              {!showsValues && (
                <HeatMap viewing={viewing} pictures={contents.pictures} colouring={colouring} />
              )}
              {!showsValues && contents.busy && contents.pictures.length === 0 && (
                <span class="map-loading muted">Loading…</span>
              )}
              <PanMark span={rows} direction="down" />
              <PanMark span={columns} direction="across" />
            </div>
          </div>
          {failure && (
            <p class="verbatim" role="alert">
              {failure}
            </p>
          )}
          {contents.readWhole && (
            <p class="muted">
              The picture is of a sample, and may miss a NaN or an outlier. Zoom in, or{" "}
              {contents.busy ? "wait…" : <Link onClick={contents.readWhole}>read all of it</Link>}
            </p>
          )}
          {isBool && <BoolLegend colouring={colouring} />}
          {extent && !isBool && viewing.shape.length > 0 && (
            <ColourLegend viewing={viewing} colouring={colouring} />
          )}
          {(nonFiniteCount > 0 || contents.marks.length > 0) && (
            <MarkLegend
              marks={contents.marks}
              elsewhere={`${numberText(nonFiniteCount)} NaN or infinite, out of view`}
              jump={jump}
            />
          )}
        </>
      )}
    </div>
  );
}

function AxisTitles({ viewing: { cut, shape, cursor, layout } }: { viewing: Viewing }) {
  if (shape.length === 0) return null;
  if (cut.rowAxis === null && cut.columnAxis === null) {
    return <p class="map-axes muted">{listText(cursor)}</p>;
  }
  const { rowsPerBlock, columnsPerBlock } = pictureWindow(layout);
  return (
    <p class="map-axes muted">
      {cut.rowAxis !== null && <span>↓ dim {cut.rowAxis}</span>}
      {cut.columnAxis !== null && <span>→ dim {cut.columnAxis}</span>}
      {rowsPerBlock * columnsPerBlock > 1 && (
        <span class="clipped" title="Each dot is the element of the largest magnitude in its block">
          peak of each {numberText(rowsPerBlock)}×{numberText(columnsPerBlock)}
        </span>
      )}
    </p>
  );
}

/** Like a scroll bar's thumb, it shows which part of the plane is in view. */
function PanMark({ span, direction }: { span: Span; direction: "down" | "across" }) {
  const { first, visible, range } = span;
  if (visible >= range.count) return null;
  const style = {
    "--share": String(visible / range.count),
    "--travelled": String(first / (range.count - visible)),
  };
  return <div class={`map-pan ${direction}`} style={style} />;
}

/** Goes to the next NaN or infinity, in whichever plane it is. */
function useJump(tensor: TensorRef, viewing: Viewing) {
  const subject = useSubject();
  const searching = useRef(false);
  const [said, say] = useState<{ tensor: TensorRef; text: string } | null>(null);
  const shown = useRef(tensor);
  shown.current = tensor;

  async function search(backwards: boolean) {
    const found = await ask(subject, "nextNonFinite", { tensor, after: viewing.cursor, backwards });
    if (!same(shown.current, tensor)) return;
    say(found ? null : { tensor, text: "Every element is finite." });
    if (found) viewing.goTo(found);
  }
  function jump(backwards: boolean) {
    if (searching.current) return;
    searching.current = true;
    search(backwards)
      .catch((error: Error) => say({ tensor, text: error.message }))
      .finally(() => (searching.current = false));
  }
  return { jump, notice: said && same(said.tensor, tensor) ? said.text : null };
}
