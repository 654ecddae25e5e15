import "./ops.css";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { OpRow } from "../../engine/protocol";
import { Pending } from "../controls/pending";
import { clamp, positionAfterKey, ScrollAxis } from "../controls/scroll-axis";
import { revealLine } from "../host";
import { useRun } from "../run-context";
import { useRequest } from "../use-request";
import { LaneHeadings, OpListRow, ROW_HEIGHT } from "./op-row";
import type { OpSelection } from "./selection";

const MAX_VISIBLE_ROWS = 7;
const PAGE_ROWS = 40;

interface OpListProps {
  selection: OpSelection | null;
  onSelect(position: number): void;
}

export function OpList({ selection, onSelect }: OpListProps) {
  const { opCount, phase } = useRun().summary;
  const visible = Math.min(opCount, MAX_VISIBLE_ROWS);
  const axis = new ScrollAxis(opCount, visible, ROW_HEIGHT);
  const scroller = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState(0);
  const wasSelectedByKey = useRef(false);
  const top = Math.floor(first);

  // The page in view and one on each side, so that rows are there before they are scrolled to.
  const start = Math.max(Math.floor(top / PAGE_ROWS) - 1, 0) * PAGE_ROWS;
  const answer = useRequest("ops", { start, count: 3 * PAGE_ROWS });
  const opAt = (position: number) => answer?.result?.[position - answer.params.start];

  useLayoutEffect(() => {
    if (!selection) return;
    // A step keeps the list nearly still. A jump, as from a finding, shows the ops on both sides.
    const nearest = axis.showing(first, selection.position);
    const centred = axis.clamp(selection.position - Math.floor(visible / 2));
    const moved = nearest === first || wasSelectedByKey.current ? nearest : centred;
    wasSelectedByKey.current = false;
    setFirst(moved);
    scroller.current?.scrollTo({ top: axis.offsetOf(moved) });
  }, [selection]);

  if (opCount === 0) {
    return <p class="stack muted">{phase === "done" ? "No op ran." : "No op has run yet."}</p>;
  }
  if (answer?.failure) return <Pending answer={answer} />;

  const onKeyDown = (event: KeyboardEvent) => {
    const from = selection?.position ?? -1;
    if (event.key === "Enter") return goToLine(opAt(from));
    const target = positionAfterKey(event.key, from, visible, opCount);
    if (target === undefined) return;
    event.preventDefault();
    wasSelectedByKey.current = true;
    onSelect(clamp(target, 0, opCount - 1));
  };
  const length = Math.min(visible + 1, opCount - top);
  const positions = Array.from({ length }, (_, offset) => top + offset);
  const selected = positions.find((position) => position === selection?.position);

  return (
    <>
      <LaneHeadings />
      <div
        ref={scroller}
        class="op-list"
        role="listbox"
        aria-label="Ops. Enter goes to the selected op's line."
        aria-activedescendant={selected === undefined ? undefined : `op-${selected}`}
        tabIndex={0}
        style={{ height: `${visible * ROW_HEIGHT}px` }}
        onKeyDown={onKeyDown}
        onScroll={(event) => setFirst(axis.afterScroll(first, event.currentTarget.scrollTop))}
      >
        <div style={{ height: `${visible * ROW_HEIGHT + axis.travel}px` }}>
          <div class="op-window" style={{ height: `${visible * ROW_HEIGHT}px` }}>
            <div style={{ translate: `0 ${Math.round((top - first) * ROW_HEIGHT)}px` }}>
              {positions.map((position) => (
                <OpListRow
                  key={position}
                  op={opAt(position)}
                  position={position}
                  selected={position === selected}
                  onClick={() => {
                    onSelect(position);
                    goToLine(opAt(position));
                  }}
                />
              ))}
            </div>
          </div>
        </div>
      </div>
    </>
  );
}

function goToLine(op: OpRow | undefined): void {
  if (op?.file && op.line !== null) revealLine(op.file, op.line);
}
