import { Link } from "../controls/buttons";
import { ToneIcon } from "../controls/callout";
import { send } from "../host";
import { useRun } from "../run-context";

export function StaleNotice() {
  const { stale, summary } = useRun();
  if (!stale) return null;
  return (
    <p class="shell-stale" role="status" title={`${summary.file} was edited after this run.`}>
      <ToneIcon tone="warning" />
      <span>Edited since this run.</span>
      <Link onClick={() => send({ type: "runAgain" })}>Run again</Link>
    </p>
  );
}
