import { Fact, Facts } from "../controls/facts";
import { Section } from "../controls/section";
import { useRun } from "../run-context";

/** Versions and precision settings. */
export function Environment() {
  const { environment, settings } = useRun().summary;
  const versions = Object.entries(environment);
  return (
    <>
      {versions.length > 0 && (
        <Section title="Environment" startsOpen={false}>
          <div class="stack">
            <Facts>
              {versions.map(([name, value]) => (
                <Fact label={name}>{value}</Fact>
              ))}
            </Facts>
          </div>
        </Section>
      )}
      {settings && (
        <Section title="Precision settings" detail="at the last op" startsOpen={false}>
          <dl class="stack precision-settings code">
            {Object.entries(settings).map(([name, value]) => (
              <div>
                <dt class="muted verbatim">{name}</dt>
                <dd>{value}</dd>
              </div>
            ))}
          </dl>
        </Section>
      )}
    </>
  );
}
