import { useEffect, useRef, useState } from "preact/hooks";
import { Section } from "./controls/section";
import { OpInspector } from "./ops/op-inspector";
import { OpList } from "./ops/op-list";
import { type OpSelection, selectionAt, selectionOf } from "./ops/selection";
import { Environment } from "./overview/environment";
import { Lanes } from "./overview/lanes";
import { Overview } from "./overview/overview";
import { RandomSection } from "./random/random-section";
import { useRun } from "./run-context";
import { numberText } from "./wording";

export function RunView() {
  const { id, summary, focus } = useRun();
  const [selection, setSelection] = useState<OpSelection | null>(null);
  const latestChoice = useRef<Promise<OpSelection | null> | null>(null);

  const choose = async (choice: Promise<OpSelection | null>) => {
    latestChoice.current = choice;
    const chosen = await choice;
    if (chosen && latestChoice.current === choice) setSelection(chosen);
  };
  const selectOp = (index: number) => choose(selectionOf(id, index, summary.opCount));

  useEffect(() => {
    if (focus) void selectOp(focus.op);
  }, [focus?.serial]);

  // Unless the user has chosen an op, a finished run opens on its root cause or its last op.
  useEffect(() => {
    if (summary.phase !== "done" || summary.opCount === 0 || latestChoice.current) return;
    const cause = summary.findings[0]?.op ?? null;
    void (cause === null ? choose(selectionAt(id, summary.opCount - 1)) : selectOp(cause));
  });

  return (
    <div class="run">
      <div>
        <Overview onSelectOp={selectOp} />
        <Lanes />
        <Section title="Ops" detail={numberText(summary.opCount)}>
          <OpList
            selection={selection}
            onSelect={(position) => choose(selectionAt(id, position))}
          />
        </Section>
        <RandomSection onSelectOp={selectOp} />
      </div>
      <div>
        {selection && <OpInspector index={selection.index} onSelectOp={selectOp} />}
        <Environment />
      </div>
    </div>
  );
}
