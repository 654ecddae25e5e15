import "./tensor.css";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Figures, TensorDetail, TensorRef } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Fact } from "../controls/facts";
import { Pending } from "../controls/pending";
import type { NamedTensor } from "../navigation";
import { useRequest } from "../use-request";
import { ElementView } from "./element-view";
import { Histogram } from "./histogram";
import { same } from "./same";
import { SliceControls } from "./slice-controls";
import { StorageFacts } from "./storage-facts";
import { TensorHeader } from "./tensor-header";
import { MapWithFigures } from "./tensor-map";
import { useViewing } from "./viewing";

/** Two figures this long fit side by side in the narrowest column. */
const SHORT_FIGURE_CHARACTERS = 9;

interface TensorViewProps {
  tensor: NamedTensor;
  /** An element to go to. */
  at?: readonly number[];
}

/** One tensor: of the run, of a lane or of a file. */
export function TensorView({ tensor: named, at }: TensorViewProps) {
  const { tensor } = named;
  const [drawn, setDrawn] = useState<TensorRef | null>(null);
  const [readWhole, setReadWhole] = useState<TensorRef | null>(null);

  // The run knows a value's shape at once, so its picture need not wait for a pass over it.
  const ofRun = tensor.kind === "value";
  const detailAnswer = useRequest("tensor", ofRun ? { value: tensor.value } : null);
  const isDetailCurrent = ofRun && detailAnswer?.params.value === tensor.value;
  const detail = isDetailCurrent ? detailAnswer.result : null;
  const wantsFigures = !ofRun || same(drawn, tensor) || Boolean(detail?.missing);
  const whole = same(readWhole, tensor);
  const figuresAnswer = useRequest("figures", wantsFigures ? { tensor, whole } : null);
  const currentFigures = same(figuresAnswer?.params.tensor, tensor) ? figuresAnswer : null;
  const figures = currentFigures?.result ?? null;

  // The last tensor stays until the next can be shown, and with it the zoom and the slice.
  const type = detail ?? (ofRun ? null : figures);
  const answer = ofRun ? (isDetailCurrent ? detailAnswer : null) : currentFigures;
  const shown = useLast(type && { named, at, type, detail, figures });
  if (!shown || answer?.failure) return <Pending answer={answer} />;
  return (
    <section class="tensor-view" aria-label="Inspector" aria-busy={!type}>
      <Inspector
        {...shown}
        figuresFailure={currentFigures?.failure ?? null}
        readingWhole={whole}
        onDrawn={setDrawn}
        onReadWhole={() => setReadWhole(tensor)}
      />
    </section>
  );
}

function useLast<T>(value: T | null): T | null {
  const last = useRef(value);
  last.current = value ?? last.current;
  return last.current;
}

interface InspectorProps {
  named: NamedTensor;
  at?: readonly number[];
  type: Pick<Figures, "dtype" | "shape" | "missing" | "statistics">;
  detail: TensorDetail | null;
  figures: Figures | null;
  figuresFailure: string | null;
  readingWhole: boolean;
  onDrawn(tensor: TensorRef): void;
  onReadWhole(): void;
}

function Inspector(props: InspectorProps) {
  const { named, at, type, detail, figures } = props;
  const { tensor, label } = named;
  const { dtype, shape, missing } = type;
  const viewing = useViewing(shape);
  useLayoutEffect(() => {
    if (at?.length === shape.length) viewing.goTo(at);
  }, [at, JSON.stringify(tensor)]);

  const empty = shape.includes(0);
  const statistics = (figures ?? type).statistics;
  const longFigures = statistics.some(({ text }) => text.length > SHORT_FIGURE_CHARACTERS);
  return (
    <>
      <TensorHeader
        named={named}
        dtype={dtype}
        shape={shape}
        device={detail?.device}
        slice={missing ? null : viewing.slice}
      />
      <div class="tensor-values">
        {empty || missing ? (
          <p class="muted verbatim">{empty ? "The tensor has no elements." : missing}</p>
        ) : (
          <>
            <SliceControls viewing={viewing} />
            <MapWithFigures
              tensor={tensor}
              viewing={viewing}
              label={label}
              figures={figures}
              onDrawn={props.onDrawn}
            />
            <ElementView tensor={tensor} viewing={viewing} />
          </>
        )}
      </div>
      <div class="tensor-about">
        {!empty && (
          <section aria-label="Statistics">
            <h3>Statistics</h3>
            <dl class={longFigures ? "tensor-statistics long" : "tensor-statistics"}>
              {statistics.map(({ label: name, text }) => (
                <Fact label={name}>{text}</Fact>
              ))}
            </dl>
            {figures && figures.exponents.counts.length > 0 && dtype !== "bool" && (
              <Histogram figures={figures} />
            )}
            {!figures && <p class="muted small verbatim">{props.figuresFailure ?? "Measuring…"}</p>}
            {figures?.partial && (
              <p class="muted small">
                {figures.partial}{" "}
                {props.readingWhole ? (
                  "Reading all of it…"
                ) : (
                  <Link onClick={props.onReadWhole}>Read all of it</Link>
                )}
              </p>
            )}
          </section>
        )}
        {detail && (
          <section aria-label="Ops and storage">
            <h3>Ops and storage</h3>
            <StorageFacts detail={detail} />
          </section>
        )}
      </div>
    </>
  );
}
