import "./devices.css";
import { useEffect, useState } from "preact/hooks";
import { MAX_CONVERSION_ROWS } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Pending } from "../controls/pending";
import { Section } from "../controls/section";
import { useRequest } from "../use-request";
import { numberText } from "../wording";
import { ConversionItem } from "./conversion-item";

/** Each step shown reads two tensors to measure its loss. */
const FIRST_STEPS = 5;
const MORE_STEPS = 20;
/** So that the tensor's picture comes first, and stepping through ops measures nothing. */
const MEASURE_AFTER_MS = 600;

/** The casts, promotions and transfers that a value's elements went through. */
export function CastHistory({ value }: { value: number }) {
  return (
    <Section title="Cast history">
      <Steps value={value} />
    </Section>
  );
}

function Steps({ value }: { value: number }) {
  const [widened, setWidened] = useState({ value, count: FIRST_STEPS });
  const count = widened.value === value ? widened.count : FIRST_STEPS;
  const [settled, setSettled] = useState<number | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), MEASURE_AFTER_MS);
    return () => clearTimeout(timer);
  }, [value]);
  const answer = useRequest("castHistory", { value, count });
  if (!answer?.result) return <Pending answer={answer} />;
  const { rows, total } = answer.result;
  if (total === 0) {
    return <p class="stack muted">No cast, promotion or transfer led to this tensor.</p>;
  }
  const earlier = total - rows.length;
  return (
    <div class="stack" aria-busy={answer.params.value !== value}>
      <p class="muted small">
        Of this tensor and those it was computed from, oldest first.{" "}
        {earlier > 0 && rows.length < MAX_CONVERSION_ROWS && (
          <Link onClick={() => setWidened({ value, count: count + MORE_STEPS })}>
            Show earlier ({numberText(earlier)})
          </Link>
        )}
      </p>
      <ol class="conversions conversion-steps">
        {rows.map((row) => (
          <ConversionItem
            key={`${row.op} ${row.position}`}
            row={row}
            everyTime={false}
            waits={settled !== value}
          />
        ))}
      </ol>
    </div>
  );
}
