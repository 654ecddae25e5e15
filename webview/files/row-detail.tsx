import { useState } from "preact/hooks";
import type { FileEntry, FileRow } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Callout } from "../controls/callout";
import { Prose } from "../controls/prose";
import { PairDiff } from "../diff/pair-diff";
import type { NamedTensor } from "../navigation";
import { TensorView } from "../tensor/tensor-view";

/** An entry, and the position of its file. */
interface Side extends FileEntry {
  file: number;
}

interface RowDetailProps {
  names: string[];
  row: FileRow;
  /** Whether a tensor can be set aside, to be compared with the next that is selected. */
  canPin?: boolean;
}

export function RowDetail({ names, row, canPin }: RowDetailProps) {
  const [pinned, setPinned] = useState<Side | null>(null);
  const [alone, setAlone] = useState<Side | null>(null);
  const own = [row.a, row.b].flatMap((entry, file) => (entry ? [{ ...entry, file }] : []));
  const single = own.find(({ name, file }) => name === alone?.name && file === alone.file);
  let sides = single ? [single] : own;
  if (pinned && pinned.name !== row.name) sides = [pinned, ...own];

  return (
    <>
      {canPin && (pinned || !row.a?.problem) && (
        <p class="files-actions">
          {pinned && (
            <span role="status">
              {sides.length === 1 ? "Select a tensor to compare with " : "Comparing with "}
              <span class="code">{pinned.name}</span>
            </span>
          )}
          <Link onClick={() => setPinned(pinned ? null : own[0])}>
            {pinned ? "Stop comparing" : "Compare with another tensor…"}
          </Link>
        </p>
      )}
      {own.length === 2 && (
        <div class="files-actions" role="group" aria-label="Show">
          {[undefined, ...own].map((side) => (
            <button
              class="files-choice"
              aria-pressed={side === single}
              onClick={() => setAlone(side ?? null)}
            >
              {side ? `Only ${"AB"[side.file]}` : "Difference"}
            </button>
          ))}
        </div>
      )}
      <Sides
        key={JSON.stringify(sides.map(({ file, name }) => [file, name]))}
        names={names}
        sides={sides}
      />
    </>
  );
}

function Sides({ names, sides }: { names: string[]; sides: Side[] }) {
  const problems = sides.flatMap(({ problem }) => problem ?? []);
  if (problems.length > 0) {
    return (
      <div class="stack files-notes" role="alert">
        <Callout tone="warning" title="No values to show">
          {[...new Set(problems)].map((problem) => (
            <p class="verbatim">
              <Prose text={problem} />
            </p>
          ))}
        </Callout>
      </div>
    );
  }
  const named = ({ file, name }: Side): NamedTensor => ({
    tensor: { kind: "file", file, name },
    label: labelOf(name, names[file], names.length),
  });
  const notes = [...new Set(sides.flatMap(({ note }) => note ?? []))];
  return (
    <>
      {notes.map((note) => (
        <div class="stack files-notes">
          <Callout tone="note" title="How this is read">
            <p>{note}</p>
          </Callout>
        </div>
      ))}
      {sides.length === 2 ? (
        <PairDiff a={named(sides[0])} b={named(sides[1])} />
      ) : (
        <TensorView tensor={named(sides[0])} />
      )}
    </>
  );
}

function labelOf(tensor: string, file: string, fileCount: number): string {
  if (fileCount === 1) return tensor;
  return file.endsWith(`${tensor}.npy`) ? file : `${tensor} in ${file}`;
}
