import { elementSentence, type Finding, repeatsSentence } from "../../engine/protocol";
import { Callout } from "../controls/callout";
import { Prose } from "../controls/prose";
import { Chain, PlaceLink } from "./chain";

interface FindingProps {
  finding: Finding;
  onSelectOp(index: number): void;
}

export function FindingView({ finding, onSelectOp }: FindingProps) {
  const { element, repeats, consequences = [] } = finding;
  const line = <PlaceLink place={finding} onSelectOp={onSelectOp} />;
  return (
    <article aria-label={`${finding.severity}: ${finding.rule}`}>
      <Callout tone={finding.severity} title={finding.rule} aside={line}>
        <p>
          <Prose text={finding.message} />
        </p>
        {element && <p class="muted">{elementSentence(element)}</p>}
        {repeats && <p class="muted">{repeatsSentence(repeats)}</p>}
        <Chain label="From origin to symptom" links={finding.chain} onSelectOp={onSelectOp} />
        {consequences.length > 0 && <p>It also explains:</p>}
        <Chain label="Consequences" links={consequences} onSelectOp={onSelectOp} />
        <p>
          <strong>Fix:</strong> <Prose text={finding.fix} />
        </p>
      </Callout>
    </article>
  );
}
