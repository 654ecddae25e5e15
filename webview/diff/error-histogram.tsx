import { useRef } from "preact/hooks";
import { type Comparison, counted, type Measure } from "../../engine/protocol";
import { useWidth } from "../controls/use-width";
import { numberText, roughly } from "../wording";
import { logAxis, tickText } from "./log-axis";

const PLOT_HEIGHT = 56;
const TOP = 6;
const AXIS_HEIGHT = 16;
const RIGHT = 16;
const TICK_SPACING = 56;
const DIGIT_WIDTH = 6;
/** A lone outlier beside a million others must still show. */
const LEAST_BAR = 2;

function quantityText(measure: Measure, { dtypes }: Comparison): string {
  if (measure === "ulps") return `|A − B| in ULPs of ${dtypes.ulps}`;
  return measure === "relative" ? "|A − B| / max(|A|, |B|)" : "|A − B|";
}

export function ErrorHistogram(props: { comparison: Comparison; measure: Measure }) {
  const { comparison, measure } = props;
  const { histogram, largest } = comparison.errors[measure];
  const figure = useRef<HTMLElement>(null);
  const width = useWidth(figure);
  const bins = histogram.counts
    .map((count, i) => ({ count, from: 2 ** (histogram.lowest + i) }))
    .filter(({ count }) => count > 0);
  const most = Math.max(...histogram.counts);
  const left = Math.max(numberText(most).length * DIGIT_WIDTH + 6, RIGHT);
  const plotWidth = Math.max(width - left - RIGHT, 0);
  const edges = bins.flatMap(({ from }) => [from, 2 * from]);
  const axis = logAxis(edges, Math.floor(plotWidth / TICK_SPACING) + 1);
  const x = (value: number) => left + axis.shareOf(value) * plotWidth;
  const floor = TOP + PLOT_HEIGHT;
  const quantity = quantityText(measure, comparison);
  const equal = comparison.total - comparison.differing;
  return (
    <figure class="diff-histogram" ref={figure}>
      <h3>Errors</h3>
      <svg
        class="diff-plot"
        height={floor + AXIS_HEIGHT}
        role="img"
        aria-label={`Histogram of ${quantity}. The largest is ${roughly(largest)}.`}
      >
        <path class="diff-axis" d={`M${left},${TOP}V${floor}h${plotWidth}`} />
        <text x={left - 4} y={TOP + 4} text-anchor="end">
          {numberText(most)}
        </text>
        {axis.ticks.map((tick, position) => {
          const at = left + (position / (axis.ticks.length - 1)) * plotWidth;
          return (
            <>
              <path class="diff-axis" d={`M${at},${floor}v3`} />
              <text x={at} y={floor + 13} text-anchor="middle">
                {tickText(tick)}
              </text>
            </>
          );
        })}
        {bins.map(({ count, from }) => {
          const height = Math.max((count / most) * PLOT_HEIGHT, LEAST_BAR);
          const barWidth = Math.max(x(2 * from) - x(from) - 1, 1);
          return (
            <rect class="diff-bar" x={x(from)} y={floor - height} width={barWidth} height={height}>
              <title>{`${counted(count, "element")} from ${roughly(from)} up to ${roughly(2 * from)}`}</title>
            </rect>
          );
        })}
      </svg>
      <figcaption class="muted small">
        Elements by {quantity}
        {equal > 0 ? `, without the ${numberText(equal)} that agree.` : "."}
      </figcaption>
    </figure>
  );
}
