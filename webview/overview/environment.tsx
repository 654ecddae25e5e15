import { bytesText } from "../../engine/protocol";
import { Fact, Facts } from "../controls/facts";
import { Section } from "../controls/section";
import { useRun } from "../run-context";

/** Memory, versions and precision settings. */
export function Environment() {
  const { environment, settings, memory = [] } = useRun().summary;
  if (memory.length === 0) return null;
  return (
    <>
      <Section title="Memory and environment">
        <div class="stack">
          <Facts>
            {memory.map(({ device, peakBytes, finalBytes }) => (
              <Fact label={`${device} tensors`}>
                {bytesText(finalBytes)} alive, peak {bytesText(peakBytes)}
              </Fact>
            ))}
            {Object.entries(environment).map(([name, value]) => (
              <Fact label={name}>{value}</Fact>
            ))}
          </Facts>
        </div>
      </Section>
      <Section title="Precision settings" detail="at the last op" startsOpen={false}>
        <dl class="stack settings code">
          {Object.entries(settings ?? {}).map(([name, value]) => (
            <div>
              <dt class="muted verbatim">{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      </Section>
    </>
  );
}
