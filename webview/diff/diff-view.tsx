import "./diff.css";
import { useRef, useState } from "preact/hooks";
import { Link } from "../controls/buttons";
import { Section } from "../controls/section";
import { useNavigation } from "../navigation";
import { useRun } from "../run-context";
import { ErrorChart } from "./error-chart";
import { OpDiff } from "./op-diff";
import { PairDiff } from "./pair-diff";

export function DiffView() {
  const { phase, opCount, lanes } = useRun().summary;
  const navigation = useNavigation();
  const [checksMade, setChecksMade] = useState(0);
  const view = useRef<HTMLDivElement>(null);
  const onChecked = () => {
    setChecksMade((count) => count + 1);
    // The button that has the focus is about to go.
    if (view.current?.contains(document.activeElement)) view.current.focus();
  };
  if (!navigation) return null;
  const { op, pair } = navigation;
  if (phase === "recording") {
    return <p class="stack muted">The diff comes once the script has ended.</p>;
  }
  if (opCount === 0) {
    return (
      <p class="stack muted">There is nothing to compare. Run a script that makes a tensor.</p>
    );
  }
  if (pair) {
    return (
      <div class="diff-view">
        <div class="diff-head">
          <h2>Two tensors</h2>
          <Link onClick={() => navigation.selectOp(op ?? 0)}>Back to the lanes</Link>
        </div>
        <PairDiff a={pair[0]} b={pair[1]} />
      </div>
    );
  }
  return (
    <div class="diff-view" ref={view} tabIndex={-1}>
      {lanes.length > 0 && (
        <Section title="Error along the run">
          <ErrorChart key={checksMade} selected={op} onSelect={navigation.selectOp} />
        </Section>
      )}
      {op === null ? (
        <p class="stack muted">Select an op, in the chart or under Ops, to compare its lanes.</p>
      ) : (
        <OpDiff index={op} checksMade={checksMade} onChecked={onChecked} />
      )}
    </div>
  );
}
