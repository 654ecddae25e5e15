import { numberText, roughly } from "../wording";
import { type Colouring, cssColour, type Extent } from "./colour-scale";
import { type Mark, MARK_INK } from "./marks";
import { ToolButton } from "./tool-button";
import type { Viewing } from "./viewing";

/** Rounding 65,504 to 65,500 would save no room. */
function endText(value: number): string {
  const size = Math.abs(value);
  return size >= 1000 && size < 1e6 ? numberText(Math.round(value)) : roughly(value);
}

/** With as many digits as it takes to tell them apart, as for data from 1.0001 to 1.0002. */
function endTexts({ min, max }: Extent): string[] {
  let texts = [endText(min), endText(max)];
  for (let digits = 4; min !== max && texts[0] === texts[1]; digits++) {
    texts = [min.toPrecision(digits), max.toPrecision(digits)];
  }
  return texts;
}

export function BoolLegend({ colouring }: { colouring: Colouring }) {
  return (
    <div class="map-marks">
      {["false", "true"].map((name, value) => (
        <span>
          <span class="map-swatch" style={{ background: cssColour(colouring.colourOf(value)) }} />
          {name}
        </span>
      ))}
    </div>
  );
}

export function ColourLegend({ viewing, colouring }: { viewing: Viewing; colouring: Colouring }) {
  const { scale, ramp } = colouring;
  const [min, max] = endTexts(scale);
  const constant = scale.min === scale.max;
  const stops = constant
    ? [colouring.colourOf(scale.min), colouring.colourOf(scale.min)]
    : ramp.filter((_, step) => step % 2 === 0);
  const gradient = `linear-gradient(to right, ${stops.map((stop) => cssColour(stop)).join()})`;
  const floor = scale.floor === null ? null : roughly(scale.floor);
  const spansZero = scale.min <= 0 && scale.max >= 0;
  const zero = floor && spansZero ? `≤${floor}` : "0";
  const middle = floor ? `±${floor}` : "0";
  const ends = [scale.min === 0 ? zero : min, scale.diverging ? middle : "", max];
  return (
    <div class="map-legend">
      <div class="map-ramp" role="img" aria-label={`Colours from ${min} to ${max}`}>
        <div style={{ background: gradient }} />
        {(constant ? ["", `all ${max}`, ""] : ends).map((text) => (
          <span>{text}</span>
        ))}
      </div>
      <label class="map-log small">
        <input
          type="checkbox"
          checked={viewing.logScale}
          onChange={() => viewing.setLogScale(!viewing.logScale)}
        />
        Log scale
      </label>
    </div>
  );
}

interface MarkLegendProps {
  /** Those in view. */
  marks: Mark[];
  /** What to say when none is in view. */
  elsewhere: string;
  jump(backwards: boolean): void;
}

export function MarkLegend({ marks, elsewhere, jump }: MarkLegendProps) {
  return (
    <div class="map-marks">
      {marks.map(({ name, colour, shape }) => (
        <span>
          <svg viewBox="-6 -6 12 12" width="12" height="12" aria-hidden="true">
            <circle r="5.5" fill={colour} stroke={MARK_INK} />
            <path d={shape} fill={MARK_INK} />
          </svg>
          {name}
        </span>
      ))}
      {marks.length === 0 && <span class="muted">{elsewhere}</span>}
      <div>
        <ToolButton
          label="Previous NaN or infinity"
          icon="arrow-up"
          shortcut="Shift+N"
          onClick={() => jump(true)}
        />
        <ToolButton
          label="Next NaN or infinity"
          icon="arrow-down"
          shortcut="N"
          onClick={() => jump(false)}
        />
      </div>
    </div>
  );
}
