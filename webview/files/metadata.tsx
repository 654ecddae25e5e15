import type { FileSummary } from "../../engine/protocol";
import { Fact, Facts } from "../controls/facts";
import { Section } from "../controls/section";

interface MetadataProps {
  names: string[];
  summaries: FileSummary[];
  startsOpen: boolean;
}

export function Metadata({ names, summaries, startsOpen }: MetadataProps) {
  const sections = summaries.map(({ metadata, metadataCount }, file) => {
    if (metadataCount === 0) return null;
    const title = names.length === 1 ? "Metadata" : `Metadata of ${"AB"[file]}`;
    const leftOut = metadataCount - metadata.length;
    return (
      <Section key={file} title={title} startsOpen={startsOpen}>
        <div class="stack">
          <Facts>
            {metadata.map(({ key, text }) => (
              <Fact label={key}>{text}</Fact>
            ))}
          </Facts>
          {leftOut > 0 && <p class="muted small">And {leftOut.toLocaleString("en-US")} more.</p>}
        </div>
      </Section>
    );
  });
  return <>{sections}</>;
}
