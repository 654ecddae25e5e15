import type { ChainLink, Finding } from "../../engine/protocol";
import { LineLink } from "../controls/buttons";
import { Callout } from "../controls/callout";
import { Prose } from "../controls/prose";

interface FindingProps {
  finding: Finding;
  onSelectOp(index: number): void;
}

export function FindingView({ finding, onSelectOp }: FindingProps) {
  const linkTo = (place: Finding | ChainLink) => (
    <LineLink at={place} onFollow={() => place.op !== null && onSelectOp(place.op)} />
  );
  return (
    <article aria-label={`${finding.severity}: ${finding.rule}`}>
      <Callout tone={finding.severity} title={finding.rule} aside={linkTo(finding)}>
        <p>
          <Prose text={finding.message} />
        </p>
        {finding.chain.length > 0 && (
          <ol class="chain" aria-label="From origin to symptom">
            {finding.chain.map((link) => (
              <li>
                {linkTo(link)} <Prose text={link.message} />
              </li>
            ))}
          </ol>
        )}
        <p>
          <strong>Fix:</strong> <Prose text={finding.fix} />
        </p>
      </Callout>
    </article>
  );
}
