import { useId, useRef } from "preact/hooks";
import { counted, type Figures } from "../../engine/protocol";
import { useWidth } from "../controls/use-width";
import { numberText, roughly } from "../wording";
import { exponentAxis, exponentTicks } from "./exponent-axis";

const TOP = 14;
const BASE = 70;
const HEIGHT = 86;
const TICK_GAP_PX = 38;

/** How many elements there are of each magnitude, between the limits of their dtype. */
export function Histogram({ figures: { exponents, limits, dtype } }: { figures: Figures }) {
  const element = useRef<HTMLElement>(null);
  const width = useWidth(element);
  const hatch = useId();
  const { lowest, counts } = exponents;
  const axis = exponentAxis(exponents, limits);
  const x = (exponent: number) => axis.shareOf(exponent) * width;
  const binPx = x(1) - x(0);
  const tallest = Math.max(...counts);
  const highest = lowest + counts.length;
  const subnormals = counts
    .filter((_, bin) => limits && 2 ** (lowest + bin) < limits.normal)
    .reduce((sum, count) => sum + count, 0);

  const bar = (count: number, bin: number) => {
    // One outlier among millions must still show.
    const height = Math.max((count / tallest) * (BASE - TOP - 2), 2);
    const [from, to] = [lowest + bin, lowest + bin + 1];
    return (
      <rect
        class="bar"
        x={x(from)}
        y={BASE - height}
        width={binPx > 3 ? binPx - 1 : Math.max(binPx, 1)}
        height={height}
      >
        <title>{`${counted(count, "element")} from ${roughly(2 ** from)} up to ${roughly(2 ** to)}`}</title>
      </rect>
    );
  };
  const zone = (from: number, to: number, fill: string) => (
    <rect x={from * width} y={TOP} width={(to - from) * width} height={BASE - TOP} fill={fill} />
  );
  const limitLine = (share: number) => (
    <path class="limit" d={`M${share * width} ${TOP}V${BASE}`} />
  );

  return (
    <figure class="exponent-histogram" ref={element}>
      <svg
        width={width}
        height={HEIGHT}
        role="img"
        aria-label={`Histogram of magnitudes, from 2^${lowest} up to 2^${highest}`}
      >
        <pattern id={hatch} width="4" height="4" patternUnits="userSpaceOnUse">
          <path class="hatch" d="M-1 1l2-2M0 4l4-4M3 5l2-2" />
        </pattern>
        {limits && axis.limits && (
          <>
            {zone(0, axis.limits.subnormal, `url(#${hatch})`)}
            {zone(axis.limits.subnormal, axis.limits.normal, "var(--subnormal)")}
            {zone(axis.limits.max, 1, `url(#${hatch})`)}
            {[axis.limits.subnormal, axis.limits.normal, axis.limits.max].map(limitLine)}
            <text y={TOP - 4}>subnormal &lt; {roughly(limits.normal)}</text>
            <text x={width} y={TOP - 4} text-anchor="end">
              overflow &gt; {limits.max < 1e6 ? numberText(limits.max) : roughly(limits.max)}
            </text>
          </>
        )}
        {counts.map((count, bin) => count > 0 && bar(count, bin))}
        <path class="axis" d={`M0 ${BASE + 0.5}H${width}`} />
        {axis.breaks.map((share) => (
          <path class="axis" d={`M${share * width - 4} ${BASE + 4}l4-8m0 8l4-8`} />
        ))}
        {exponentTicks(axis, Math.max(width / TICK_GAP_PX, 1)).map((exponent) => (
          <>
            <path class="axis" d={`M${x(exponent)} ${BASE}v3`} />
            <text x={x(exponent)} y={HEIGHT - 1} text-anchor="middle">
              2
              <tspan dy="-4" font-size="9">
                {exponent}
              </tspan>
            </text>
          </>
        ))}
      </svg>
      <figcaption class="muted small">
        Elements by magnitude. Tallest bar: {numberText(tallest)}.
        {limits && subnormals > 0 && (
          <>
            {" "}
            {numberText(subnormals)} {subnormals === 1 ? "is" : "are"} subnormal, and {dtype} has
            nothing between 0 and {roughly(limits.subnormal)}.
          </>
        )}
      </figcaption>
    </figure>
  );
}
