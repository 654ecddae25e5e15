import "./recent-runs.css";
import { useContext } from "preact/hooks";
import { Link } from "../controls/buttons";
import { ToneIcon } from "../controls/callout";
import { Section } from "../controls/section";
import { runCommand, send } from "../host";
import { RecentRunsContext } from "../run-context";

/** Absent until there is a run other than the one on show. */
export function RecentRuns() {
  const runs = useContext(RecentRunsContext);
  if (runs.every(({ isShown }) => isShown)) return null;
  return (
    <Section title="Recent runs">
      <ul class="recent-runs">
        {runs.map(({ key, file, time, tone, verdict, isShown }) => (
          <li key={key}>
            <button
              aria-current={isShown}
              title={`${file}: ${verdict}\n${new Date(time).toLocaleString()}`}
              onClick={() => !isShown && send({ type: "reopen", key })}
            >
              <ToneIcon tone={tone} />
              <span class="clipped">
                {file} <span class="recent-detail">{verdict}</span>
              </span>
              <span class="recent-detail">{timeText(time)}</span>
            </button>
          </li>
        ))}
      </ul>
      <p class="stack small">
        <span>
          <Link onClick={() => runCommand("clearRecentRuns")}>Clear recent runs</Link>
        </span>
      </p>
    </Section>
  );
}

function timeText(time: number): string {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) {
    return date.toLocaleTimeString([], { timeStyle: "short" });
  }
  return date.toLocaleDateString([], { month: "short", day: "numeric" });
}
