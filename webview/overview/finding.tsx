import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { elementSentence, type Finding, repeatsSentence } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Callout } from "../controls/callout";
import { Icon } from "../controls/icon";
import { Prose } from "../controls/prose";
import { listText } from "../wording";
import { Chain, PlaceLink, useInspect } from "./chain";
import { briefChain, tellsElement } from "./repetition";

/** Only the first finding, which is the likeliest root cause, starts with its chain unfolded. */
export function FindingCard({ finding, isFirst }: { finding: Finding; isFirst: boolean }) {
  const { op, element, repeats, consequences = [] } = finding;
  const inspect = useInspect();
  const at = element?.at;
  const steps = briefChain(finding).map((link, position) =>
    position === 0 && link.op === op ? { ...link, at } : link,
  );
  const line = <PlaceLink place={{ ...finding, at }} />;
  return (
    <article class="finding-card" aria-label={`${finding.severity}: ${finding.rule}`}>
      <Callout tone={finding.severity} title={finding.rule} aside={line} />
      <p>
        <Prose text={finding.message} />
      </p>
      {element && !tellsElement(finding) && <p class="muted">{elementSentence(element)}</p>}
      {repeats && <p class="muted">{repeatsSentence(repeats)}</p>}
      <p>
        <strong>Fix:</strong> <Prose text={finding.fix} />
      </p>
      {op !== null && (
        <p title={element && elementSentence(element)}>
          <Link onClick={() => inspect(op, at)}>
            {at?.length ? `Show element ${listText(at)}` : "Show the op"}
          </Link>
        </p>
      )}
      {steps.length > 0 && (
        <Fold title="From origin to symptom" startsOpen={isFirst}>
          <Chain label="From origin to symptom" steps={steps} />
        </Fold>
      )}
      {consequences.length > 0 && (
        <Fold title={`It also explains ${consequences.length} more`} startsOpen={false}>
          <Chain label="Consequences" steps={consequences} />
        </Fold>
      )}
    </article>
  );
}

interface FoldProps {
  title: string;
  startsOpen: boolean;
  children: ComponentChildren;
}

function Fold({ title, startsOpen, children }: FoldProps) {
  const [open, setOpen] = useState(startsOpen);
  return (
    <div>
      <button class="finding-fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? "chevron-down" : "chevron-right"} />
        {title}
      </button>
      {open && children}
    </div>
  );
}
