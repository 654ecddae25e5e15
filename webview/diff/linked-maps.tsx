import type { Comparison, Figures, Measure, TensorRef } from "../../engine/protocol";
import { SliceControls } from "../tensor/slice-controls";
import { TensorMap } from "../tensor/tensor-map";
import type { Viewing } from "../tensor/viewing";
import { useRequest } from "../use-request";

interface LinkedMapsProps {
  a: TensorRef;
  b: TensorRef;
  comparison: Comparison;
  measure: Measure;
  viewing: Viewing;
}

function jointExtent(...sides: (Figures | null | undefined)[]): Figures["extent"] {
  const extents = sides.flatMap((figures) => figures?.extent ?? []);
  if (extents.length === 0) return null;
  return {
    min: Math.min(...extents.map(({ min }) => min)),
    max: Math.max(...extents.map(({ max }) => max)),
  };
}

/** A and B share one colour scale. That of their difference has zero in its middle. */
export function LinkedMaps({ a, b, comparison, measure, viewing }: LinkedMapsProps) {
  const extent = jointExtent(
    useRequest("figures", { tensor: a })?.result,
    useRequest("figures", { tensor: b })?.result,
  );
  const largest = Math.min(Number(comparison.errors[measure].largest), Number.MAX_VALUE) || 1;
  const titles: Record<Measure, string> = {
    absolute: "A − B",
    relative: "(A − B) / max(|A|, |B|)",
    ulps: "A − B in ULPs",
  };
  return (
    <>
      <SliceControls viewing={viewing} />
      <div class="diff-maps">
        {comparison.differing > 0 && (
          <div class="diff-difference">
            <h3>{titles[measure]}</h3>
            <TensorMap
              tensor={{ kind: "difference", a, b, measure }}
              viewing={viewing}
              label="the difference"
              extent={{ min: -largest, max: largest }}
            />
          </div>
        )}
        <div>
          <h3>A</h3>
          <TensorMap tensor={a} viewing={viewing} label="A" extent={extent} />
        </div>
        <div>
          <h3>B</h3>
          <TensorMap tensor={b} viewing={viewing} label="B" extent={extent} />
        </div>
      </div>
    </>
  );
}
