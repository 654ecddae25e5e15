import "./devices.css";
import { useState } from "preact/hooks";
import {
  bytesText,
  counted,
  type DeviceView,
  type Language,
  MAX_CONVERSION_ROWS,
} from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Fact, Facts } from "../controls/facts";
import { Icon } from "../controls/icon";
import { Pending } from "../controls/pending";
import { Section } from "../controls/section";
import { useRun } from "../run-context";
import { useRequest } from "../use-request";
import { numberText } from "../wording";
import { ConversionItem } from "./conversion-item";
import { MemoryChart } from "./memory-chart";

const ROWS_AT_A_TIME = 20;

const MEMORY_MEANS: Record<Language, string> = {
  python:
    "Memory is that of the live tensors that ops have used, without the allocator's cache or kernels' workspaces.",
  typescript:
    "Memory is the least that the ops need: each tensor counts from its first use to its last.",
};

export function DevicesView() {
  const { opCount, phase, language } = useRun().summary;
  const answer = useRequest("devices", { opCount });
  if (!answer?.result) return <Pending answer={answer} />;
  if (answer.result.length === 0) {
    return (
      <p class="stack muted">
        {phase === "done"
          ? "No op used a device. Add a tensor op to the script and run it again."
          : "No op has used a device yet."}
      </p>
    );
  }
  return (
    <>
      <div class="stack devices">
        {answer.result.map((device) => (
          <Device key={device.name} device={device} />
        ))}
        <p class="muted small">{MEMORY_MEANS[language]}</p>
      </div>
      <Section title="Casts and transfers">
        <Conversions />
      </Section>
    </>
  );
}

function Device({ device }: { device: DeviceView }) {
  const { name, hardware, dtypes, facts, finalBytes } = device;
  const { phase } = useRun().summary;
  return (
    <section class="device" aria-label={`Device ${name}`}>
      <h2>
        <strong>{name}</strong> <span class="muted">{hardware}</span>
      </h2>
      <MemoryChart device={device} />
      <Facts>
        {finalBytes !== null && (
          <Fact label={phase === "recording" ? "alive now" : "at the end"}>
            {bytesText(finalBytes)}
          </Fact>
        )}
        {dtypes.map(({ dtype, count }) => (
          <Fact label={dtype}>{counted(count, "tensor")}</Fact>
        ))}
      </Facts>
      {facts.length > 0 && (
        <details>
          <summary>
            <Icon name="chevron-right" />
            Limits
          </summary>
          <Facts>
            {facts.map(({ label, text }) => (
              <Fact label={label}>{text}</Fact>
            ))}
          </Facts>
        </details>
      )}
    </section>
  );
}

function Conversions() {
  const { opCount, phase } = useRun().summary;
  const [count, setCount] = useState(ROWS_AT_A_TIME);
  const answer = useRequest("conversions", { opCount, count });
  if (!answer?.result) return <Pending answer={answer} />;
  const { rows, total } = answer.result;
  if (total === 0) return <p class="stack muted">No tensor changed its dtype or device.</p>;
  const later = total - rows.length;
  return (
    <div class="stack">
      <ol class="conversions">
        {rows.map((row) => (
          <ConversionItem row={row} everyTime waits={phase === "recording"} />
        ))}
      </ol>
      {later > 0 && rows.length < MAX_CONVERSION_ROWS && (
        <Link onClick={() => setCount(count + ROWS_AT_A_TIME)}>
          Show more ({numberText(later)})
        </Link>
      )}
      {later > 0 && rows.length === MAX_CONVERSION_ROWS && (
        <p class="muted">For the other {numberText(later)}, filter Ops by the cast badge.</p>
      )}
    </div>
  );
}
