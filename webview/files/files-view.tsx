import "./files.css";
import { useEffect, useState } from "preact/hooks";
import type { FileRow, FileSummary } from "../../engine/protocol";
import { Callout } from "../controls/callout";
import { Pending } from "../controls/pending";
import { Prose } from "../controls/prose";
import { useRequest } from "../use-request";
import { Metadata } from "./metadata";
import { RowDetail } from "./row-detail";
import { TensorList } from "./tensor-list";

/** A held arrow key passes many tensors, and none of them should be read. */
const SETTLE_MS = 80;

interface FilesProps {
  names: string[];
  summaries: FileSummary[];
}

export function FilesView({ names }: { names: string[] }) {
  const [attempt, setAttempt] = useState(0);
  return <Opening key={attempt} names={names} onRetry={() => setAttempt(attempt + 1)} />;
}

function Opening({ names, onRetry }: { names: string[]; onRetry(): void }) {
  const answer = useRequest("fileSummaries", {});
  const subject = names.join(" and ");
  if (!answer) {
    return (
      <div class="welcome" role="status">
        <Callout tone="busy" title={`Opening ${subject}…`} />
      </div>
    );
  }
  const summaries = answer.result;
  if (!summaries) {
    return (
      <div class="welcome" role="alert">
        <Callout
          tone="error"
          title={`Could not ${names.length > 1 ? "compare" : "open"} ${subject}`}
        >
          <p class="verbatim">
            <Prose text={answer.failure ?? ""} />
          </p>
        </Callout>
        <button class="button secondary" onClick={onRetry}>
          Try Again
        </button>
      </div>
    );
  }
  if (summaries.every(({ tensorCount }) => tensorCount === 0)) {
    return (
      <>
        <div class="welcome">
          <Callout tone="note" title={`There are no tensors in ${subject}`}>
            <p>Save some there, and they will appear here.</p>
          </Callout>
        </div>
        <Metadata names={names} summaries={summaries} startsOpen />
      </>
    );
  }
  const View = summaries.every(({ tensorCount }) => tensorCount === 1) ? LoneRow : ManyRows;
  return <View names={names} summaries={summaries} />;
}

function LoneRow({ names, summaries }: FilesProps) {
  const answer = useRequest("fileRows", { filter: "", hideEqual: false, start: 0, count: 1 });
  const row = answer?.result?.rows.at(0);
  return (
    <div class="files-detail files-lone">
      {row ? <RowDetail names={names} row={row} /> : <Pending answer={answer} />}
      <Metadata names={names} summaries={summaries} startsOpen={names.length === 1} />
    </div>
  );
}

function ManyRows({ names, summaries }: FilesProps) {
  const [row, setRow] = useState<FileRow | null>(null);
  const [shown, setShown] = useState(row);
  useEffect(() => {
    const timer = setTimeout(() => setShown(row), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [row]);
  return (
    <div class="files">
      <div class="files-side">
        <TensorList names={names} summaries={summaries} selected={row} onSelect={setRow} />
        <div class="files-metadata">
          <Metadata names={names} summaries={summaries} startsOpen={false} />
        </div>
      </div>
      <section class="files-detail" aria-label="Selected tensor">
        {shown && <RowDetail names={names} row={shown} canPin={names.length === 1} />}
      </section>
    </div>
  );
}
