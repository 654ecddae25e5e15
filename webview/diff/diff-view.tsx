import "./diff.css";
import { useState } from "preact/hooks";
import { type Diff, type OpDetail, RECORDED, type Side } from "../../engine/protocol";
import { Pending } from "../controls/pending";
import { useRun } from "../run-context";
import { useRequest } from "../use-request";
import { counted, numberText, tensorText } from "../wording";
import { HeatMapView } from "./heat-map";
import { WorstElement } from "./worst-element";

export function DiffView({ op }: { op: OpDetail }) {
  const [chosen, setChosen] = useState<{ a?: Side; b?: Side; output: number }>({ output: 0 });
  const sides = { ...op.defaultDiff, ...chosen };
  return (
    <>
      <div class="diff-sides">
        <SideChoice label="A" side={sides.a} onChoose={(a) => setChosen({ ...chosen, a })} />
        <SideChoice label="B" side={sides.b} onChoose={(b) => setChosen({ ...chosen, b })} />
        {op.outputs.length > 1 && (
          <select
            aria-label="Result to compare"
            value={chosen.output}
            onChange={(event) =>
              setChosen({ ...chosen, output: Number(event.currentTarget.value) })
            }
          >
            {op.outputs.map((output, position) => (
              <option value={position}>{`result[${position}] ${tensorText(output)}`}</option>
            ))}
          </select>
        )}
      </div>
      {useRun().summary.phase === "recording" ? (
        <p class="stack muted">The diff comes once the script has ended.</p>
      ) : (
        <Comparison key={JSON.stringify(sides)} index={op.index} {...sides} />
      )}
    </>
  );
}

function SideChoice({
  label,
  side,
  onChoose,
}: {
  label: string;
  side: Side;
  onChoose(side: Side): void;
}) {
  const { lanes } = useRun().summary;
  const sides = new Set([RECORDED, ...lanes.map(({ id }) => id), side]);
  return (
    <label>
      <span class="muted">{label}</span>
      <select
        aria-label={`Side ${label}`}
        value={side}
        onChange={(event) => onChoose(event.currentTarget.value)}
      >
        {[...sides].map((option) => (
          <option value={option}>{option}</option>
        ))}
      </select>
    </label>
  );
}

function Comparison({ index, output, a, b }: { index: number; output: number; a: Side; b: Side }) {
  const answer = useRequest("diff", { index, output, a, b });
  if (!answer?.result) return <Pending answer={answer} />;
  const diff = answer.result;
  if ("unavailable" in diff) return <p class="stack muted">{diff.unavailable}</p>;
  return (
    <div class="stack">
      <div>
        <p class="diff-summary">{summaryText(diff)}</p>
        <p class="muted small">A: {diff.a.label}</p>
        <p class="muted small">B: {diff.b.label}</p>
      </div>
      {diff.heatMap.cells.length > 0 && <HeatMapView diff={diff} />}
      <WorstElement diff={diff} />
    </div>
  );
}

function summaryText({ shape, differing, nearer }: Diff): string {
  const total = shape.reduce((product, size) => product * size, 1);
  if (differing === 0)
    return `A and B agree in ${total > 1 ? "all " : ""}${counted(total, "element")}.`;
  const count = `${numberText(differing)} of ${counted(total, "element")}`;
  const verdict = nearer === "neither" ? "" : ` ${nearer.toUpperCase()} is nearer the reference.`;
  return `${count} ${differing === 1 ? "differs" : "differ"}.${verdict}`;
}
