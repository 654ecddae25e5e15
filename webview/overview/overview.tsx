import "./overview.css";
import { silencedSentence } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Callout } from "../controls/callout";
import { Prose } from "../controls/prose";
import { runCommand } from "../host";
import { useRun } from "../run-context";
import { Chain } from "./chain";
import { FindingView } from "./finding";
import { Outcome } from "./outcome";
import { uncheckedWork } from "./unchecked-work";

/** The verdict: how the script ended, what was found, and what limited the run. */
export function Overview({ onSelectOp }: { onSelectOp(index: number): void }) {
  const { summary, bundle } = useRun();
  const { phase, status, findings, differences, notices, coverage, standIn, silenced } = summary;
  // The script may have ended well before a cancel or a crash stopped its checks.
  const cutShort = !summary.rulesApplied || coverage.some(({ reasons }) => reasons["not replayed"]);
  const isClean = differences.length === 0 && findings.every(({ severity }) => severity === "note");
  const cleanTitle = silenced ? "No other problems found" : "No problems found";
  return (
    <section class="stack" aria-label="Verdict">
      <p class="run-name">
        <span class="muted clipped" title={bundle ?? summary.file}>
          {bundle ? `${summary.file} from ${bundle}` : summary.file}
        </span>
        <Link onClick={() => runCommand("showOutput")}>Output</Link>
      </p>
      <Outcome />
      {findings.map((finding) => (
        <FindingView finding={finding} onSelectOp={onSelectOp} />
      ))}
      {findings.length === 0 && differences.length > 0 && (
        <Callout tone="note" title="No cause was found, but results differ">
          <Chain label="Where results differ" links={differences} onSelectOp={onSelectOp} />
        </Callout>
      )}
      {silenced && <p class="muted">{silencedSentence(silenced, summary.file)}</p>}
      {phase === "done" && status === "ok" && isClean && (
        <Callout
          tone={cutShort ? "stopped" : "good"}
          title={cutShort ? "Checking did not finish" : cleanTitle}
        >
          <ul class="muted">
            {uncheckedWork(summary).map((sentence) => (
              <li>{sentence}</li>
            ))}
          </ul>
        </Callout>
      )}
      {standIn && (
        <Callout tone="note" title={`A stand-in took the place of ${standIn}`}>
          <p>
            That device is absent, so its ops ran on the CPU. This cannot show a vendor's kernel or
            driver faults.
          </p>
        </Callout>
      )}
      {notices.map(({ message, remedy }) => (
        <Callout tone="note" title="About this run">
          <p>
            <Prose text={message} />
          </p>
          {remedy && (
            <p class="muted">
              <Prose text={remedy} />
            </p>
          )}
        </Callout>
      ))}
    </section>
  );
}
