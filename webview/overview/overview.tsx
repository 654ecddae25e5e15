import "./overview.css";
import { silencedSentence, wasCutShort } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Callout } from "../controls/callout";
import { Prose } from "../controls/prose";
import { Section } from "../controls/section";
import { runCommand } from "../host";
import { useRun } from "../run-context";
import { Chain } from "./chain";
import { Environment } from "./environment";
import { FindingCard } from "./finding";
import { Lanes } from "./lanes";
import { Outcome } from "./outcome";
import { RecentRuns } from "./recent-runs";
import { checkedWork, uncheckedWork } from "./unchecked-work";

export function Overview() {
  return (
    <>
      <Verdict />
      <Lanes />
      <Limits />
      <RecentRuns />
      <Environment />
    </>
  );
}

/** How the script ended, and what was found. */
function Verdict() {
  const { summary, bundle } = useRun();
  const { phase, status, findings, differences, standIn, silenced } = summary;
  const isClean = differences.length === 0 && findings.every(({ severity }) => severity === "note");
  return (
    <section class="stack verdict" aria-label="Verdict">
      <p class="run-name">
        <span class="muted clipped" title={bundle ?? summary.file}>
          {bundle ? `${summary.file} from ${bundle}` : summary.file}
        </span>
        <Link onClick={() => runCommand("showOutput")}>Output</Link>
      </p>
      <Outcome />
      {phase === "done" && status === "ok" && isClean && <AllClear />}
      {findings.map((finding, position) => (
        <FindingCard finding={finding} isFirst={position === 0} />
      ))}
      {findings.length === 0 && differences.length > 0 && (
        <div class="finding-card">
          <Callout tone="note" title="No cause was found, but results differ" />
          <Chain label="Where results differ" steps={differences} />
        </div>
      )}
      {silenced && <p class="muted">{silencedSentence(silenced, summary.file)}</p>}
      {standIn && (
        <Callout tone="note" title={`A stand-in took the place of ${standIn}`}>
          <p class="muted">
            That device is absent, so its ops ran on the CPU. This cannot show a vendor's kernel or
            driver faults.
          </p>
        </Callout>
      )}
    </section>
  );
}

function AllClear() {
  const { summary } = useRun();
  const cutShort = wasCutShort(summary);
  const title = summary.silenced ? "No other problems found" : "No problems found";
  return (
    <Callout
      tone={cutShort ? "stopped" : "good"}
      title={cutShort ? "Checking did not finish" : title}
    >
      {[...checkedWork(summary), ...uncheckedWork(summary)].map((sentence) => (
        <p class="muted">{sentence}</p>
      ))}
      {cutShort && <p class="muted">Run the script again to check the rest.</p>}
    </Callout>
  );
}

/** What limited the run through no fault of the script, such as a missing GPU. */
function Limits() {
  const { notices } = useRun().summary;
  if (notices.length === 0) return null;
  return (
    <Section title="About this run">
      <ul class="stack run-notices">
        {notices.map(({ message, remedy }) => (
          <li>
            <Prose text={message} />
            {remedy && (
              <p class="muted">
                <Prose text={remedy} />
              </p>
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}
