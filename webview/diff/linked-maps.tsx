import type { Comparison, Figures, Measure, TensorRef } from "../../engine/protocol";
import { SliceControls } from "../tensor/slice-controls";
import { TensorMap } from "../tensor/tensor-map";
import type { Viewing } from "../tensor/viewing";
import { useRequest } from "../use-request";
import { listText } from "../wording";

const DIFFERENCE_TITLES: Record<Measure, string> = {
  absolute: "A − B",
  relative: "A − B, relative",
  ulps: "A − B in ULPs",
};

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
  return (
    <>
      <SliceControls viewing={viewing} />
      <div class="diff-maps">
        {comparison.differing === 0 ? (
          <TitledMap title="A and B" tensor={a} {...{ viewing, extent }} />
        ) : (
          <>
            <TitledMap
              title={DIFFERENCE_TITLES[measure]}
              tensor={{ kind: "difference", a, b, measure }}
              viewing={viewing}
              extent={{ min: -largest, max: largest }}
            />
            <TitledMap title="A" tensor={a} {...{ viewing, extent }} />
            <TitledMap title="B" tensor={b} {...{ viewing, extent }} />
          </>
        )}
      </div>
    </>
  );
}

interface TitledMapProps {
  title: string;
  tensor: TensorRef;
  viewing: Viewing;
  extent: Figures["extent"];
}

function TitledMap({ title, tensor, viewing, extent }: TitledMapProps) {
  const atCursor = useRequest("element", { tensor, at: viewing.cursor });
  return (
    <div role="group" aria-label={title}>
      <div class="diff-map-head">
        <h3>{title}</h3>
        <span class="code clipped" title={`At ${listText(atCursor?.params.at ?? [])}`}>
          {atCursor?.result?.text}
        </span>
      </div>
      <TensorMap tensor={tensor} viewing={viewing} label={title} extent={extent} />
    </div>
  );
}
