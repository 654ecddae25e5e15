import "./diff.css";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Comparison, type Measure, measures, type TensorRef } from "../../engine/protocol";
import { Pending } from "../controls/pending";
import type { NamedTensor } from "../navigation";
import { useViewing } from "../tensor/viewing";
import { useRequest } from "../use-request";
import { ErrorHistogram } from "./error-histogram";
import { LinkedMaps } from "./linked-maps";
import { Tolerance } from "./tolerance";
import { MEASURE_NAMES, nearnessText } from "./wording";
import { WorstElements } from "./worst-elements";

/** Three grids have room for few values. A picture shows where the others differ. */
const MOST_VALUES_AT_FIRST = 6;

interface PairDiffProps {
  a: NamedTensor;
  b: NamedTensor;
  reference?: TensorRef;
}

export function PairDiff({ a, b, reference }: PairDiffProps) {
  const wanted = { a: a.tensor, b: b.tensor, reference };
  const answer = useRequest("compare", wanted);
  const [measure, setMeasure] = useState<Measure>("absolute");
  // The last comparison stays until the next is known, and keeps its own names meanwhile.
  const isStale = JSON.stringify(answer?.params) !== JSON.stringify(wanted);
  const shown = useRef({ a, b });
  if (!isStale) shown.current = { a, b };

  if (!answer || (isStale && !answer.result)) {
    return (
      <p class="stack muted" role="status">
        Comparing…
      </p>
    );
  }
  if (!answer.result) return <Pending answer={answer} />;
  const { result } = answer;
  const isUnavailable = "unavailable" in result;
  return (
    <div class="stack diff-pair" aria-busy={isStale}>
      <div>
        <p class={isUnavailable ? undefined : "diff-summary"} role="status">
          {isUnavailable ? result.unavailable : result.sentence}
        </p>
        {!isUnavailable && result.notes.map((note) => <p class="diff-note">{note}</p>)}
        <dl class="diff-names muted small">
          <dt>A</dt>
          <dd>{shown.current.a.label}</dd>
          <dt>B</dt>
          <dd>{shown.current.b.label}</dd>
        </dl>
      </div>
      {!isUnavailable && result.total > 0 && (
        <Details {...shown.current} comparison={result} measure={measure} onMeasure={setMeasure} />
      )}
    </div>
  );
}

interface DetailsProps {
  a: NamedTensor;
  b: NamedTensor;
  comparison: Comparison;
  measure: Measure;
  onMeasure(measure: Measure): void;
}

function Details({ a, b, comparison, measure, onMeasure }: DetailsProps) {
  const viewing = useViewing(comparison.shape);
  const maps = useRef<HTMLDivElement>(null);
  const goTo = (at: readonly number[]) => {
    viewing.goTo(at);
    maps.current?.querySelector(".diff-maps > *")?.scrollIntoView({ block: "nearest" });
  };
  const { differing, nearness, errors, total, worst } = comparison;
  useLayoutEffect(() => {
    if (total > MOST_VALUES_AT_FIRST) viewing.fit();
    if (differing > 0) viewing.goTo(worst[measure][0].at);
  }, [JSON.stringify([a.tensor, b.tensor])]);
  return (
    <>
      {differing > 0 && (
        <label class="diff-measure">
          <span class="muted">Difference</span>
          <select
            aria-label="Measure of the difference"
            value={measure}
            onChange={(event) => onMeasure(event.currentTarget.value as Measure)}
          >
            {measures.map((option) => (
              <option value={option}>{MEASURE_NAMES[option]}</option>
            ))}
          </select>
        </label>
      )}
      <div ref={maps}>
        <LinkedMaps a={a.tensor} b={b.tensor} {...{ comparison, measure, viewing }} />
      </div>
      <div class="diff-details">
        <WorstElements {...{ comparison, measure }} cursor={viewing.cursor} onGoTo={goTo} />
        <div class="diff-column">
          {errors[measure].histogram.counts.length > 0 && (
            <ErrorHistogram comparison={comparison} measure={measure} />
          )}
          {nearness && differing > 0 && (
            <div>
              <h3>Against the reference</h3>
              <p>{nearnessText(nearness)}</p>
            </div>
          )}
          {differing > 0 && <Tolerance closeness={comparison.closeness} />}
        </div>
      </div>
    </>
  );
}
