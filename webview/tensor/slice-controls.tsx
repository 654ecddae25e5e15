import "./tensor-map.css";
import { useId, useState } from "preact/hooks";
import type { AxisName } from "./cut";
import { IndexInput } from "./index-input";
import { ZOOM_STEP } from "./map-input";
import { parseSlice } from "../../engine/protocol/parse-slice";
import { indexAt, positionOf, sliceText } from "./slice";
import { ToolButton } from "./tool-button";
import type { Viewing } from "./viewing";

/** The slice box, the axes, the zoom, and a slider for each dimension that is not an axis. */
export function SliceControls({ viewing }: { viewing: Viewing }) {
  const { shape, cut } = viewing;
  if (shape.length === 0 || shape.includes(0)) return null;
  const others = [...shape.keys()].filter(
    (dimension) => shape[dimension] > 1 && ![cut.rowAxis, cut.columnAxis].includes(dimension),
  );
  return (
    <div class="slice-controls" role="group" aria-label="Slice and zoom">
      <SliceBox viewing={viewing} />
      <ZoomButtons viewing={viewing} />
      {shape.length > 1 && (
        <div class="slice-axes">
          <AxisChoice viewing={viewing} name="rowAxis" label="rows" />
          <AxisChoice viewing={viewing} name="columnAxis" label="columns" />
        </div>
      )}
      {others.map((dimension) => (
        <Slider key={dimension} viewing={viewing} dimension={dimension} />
      ))}
    </div>
  );
}

function SliceBox({ viewing }: { viewing: Viewing }) {
  const applied = sliceText(viewing.slice, viewing.shape);
  // A draft ends when the slice changes by other means, such as a slider.
  const [draft, setDraft] = useState<{ over: string; text: string; error?: string } | null>(null);
  const { text, error } = draft?.over === applied ? draft : { text: applied, error: undefined };
  const errorId = useId();

  const apply = (typed: string) => {
    if (typed === applied) return setDraft(null);
    try {
      viewing.setSlice(parseSlice(typed, viewing.shape));
      setDraft(null);
    } catch (failure) {
      setDraft({ over: applied, text: typed, error: (failure as Error).message });
    }
  };
  return (
    <>
      <label class="slice-box code" title="As in NumPy, such as 0, ::2, -8: or ..., 3">
        <span aria-hidden="true">[</span>
        <input
          type="text"
          aria-label="Slice"
          aria-invalid={error !== undefined}
          aria-describedby={error && errorId}
          spellcheck={false}
          value={text}
          onInput={(event) => setDraft({ over: applied, text: event.currentTarget.value })}
          onBlur={(event) => apply(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter") apply(event.currentTarget.value);
            if (event.key === "Escape") setDraft(null);
          }}
        />
        <span aria-hidden="true">]</span>
      </label>
      {error && (
        <p id={errorId} class="slice-error" role="alert">
          {error}
        </p>
      )}
    </>
  );
}

function AxisChoice({ viewing, name, label }: { viewing: Viewing; name: AxisName; label: string }) {
  const choose = (value: string) => viewing.setAxis(name, value === "" ? null : Number(value));
  return (
    <label>
      <span class="muted">{label}</span>
      <select
        aria-label={`Dimension of the ${label}`}
        value={String(viewing.cut[name] ?? "")}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {viewing.shape.map((_, dimension) => (
          <option value={String(dimension)}>dim {dimension}</option>
        ))}
        <option value="">none</option>
      </select>
    </label>
  );
}

function ZoomButtons({ viewing }: { viewing: Viewing }) {
  const { showsValues, zoom } = viewing.layout;
  const fits = !showsValues && zoom === 1;
  return (
    <div class="slice-zoom">
      <ToolButton
        label="Zoom out"
        icon="zoom-out"
        shortcut="-"
        disabled={fits}
        onClick={() => viewing.zoomBy(1 / ZOOM_STEP)}
      />
      <ToolButton
        label="Zoom in"
        icon="zoom-in"
        shortcut="+"
        disabled={showsValues}
        onClick={() => viewing.zoomBy(ZOOM_STEP)}
      />
      <ToolButton
        label="Fit the picture"
        icon="screen-full"
        shortcut="0"
        disabled={fits}
        onClick={viewing.fit}
      />
      <ToolButton
        label="Show values"
        icon="table"
        shortcut="Enter"
        pressed={showsValues}
        onClick={showsValues ? viewing.fit : viewing.showValues}
      />
    </div>
  );
}

function Slider({ viewing, dimension }: { viewing: Viewing; dimension: number }) {
  const range = viewing.cut.ranges[dimension];
  const index = viewing.cursor[dimension];
  return (
    <div class="slice-slider">
      <span class="muted">dim {dimension}</span>
      <input
        type="range"
        aria-label={`Slide dimension ${dimension}`}
        aria-valuetext={String(index)}
        min={0}
        max={range.count - 1}
        value={positionOf(range, index) ?? 0}
        onInput={(event) =>
          viewing.slide(dimension, indexAt(range, event.currentTarget.valueAsNumber))
        }
      />
      <IndexInput
        viewing={viewing}
        dimension={dimension}
        onIndex={(typed) => viewing.slide(dimension, typed)}
      />
    </div>
  );
}
