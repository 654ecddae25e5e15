import type { FileEntry, FileRow, Match } from "../../engine/protocol";
import { Icon } from "../controls/icon";

export const ROW_HEIGHT = 38;

export const matchLooks: Record<Match, { label: string; icon: string }> = {
  differs: { label: "differs", icon: "diff-modified" },
  "shapes-differ": { label: "shapes differ", icon: "diff-renamed" },
  "only-in-a": { label: "only in A", icon: "diff-removed" },
  "only-in-b": { label: "only in B", icon: "diff-added" },
  unreadable: { label: "unreadable", icon: "warning" },
  equal: { label: "equal", icon: "check" },
  pending: { label: "waiting", icon: "ellipsis" },
};

/** Such as "float32 [2, 3]", or "float32 → float16 [2, 3]" where two files disagree. */
function typeText({ a, b }: FileRow): string {
  const both = (textOf: (entry: FileEntry) => string | null) => {
    const texts = [a, b].flatMap((entry) => (entry && textOf(entry)) ?? []);
    return [...new Set(texts)].join(" → ");
  };
  return `${both(({ dtype }) => dtype)} ${both(({ shape }) => shape && `[${shape.join(", ")}]`)}`;
}

interface TensorRowProps {
  row: FileRow;
  position: number;
  total: number;
  isSelected: boolean;
  onClick(): void;
}

export function TensorRow({ row, position, total, isSelected, onClick }: TensorRowProps) {
  const match = row.match ?? (row.a?.problem ? "unreadable" : null);
  return (
    <div
      id={`files-row-${position}`}
      class="files-row"
      role="option"
      aria-selected={isSelected}
      aria-posinset={position + 1}
      aria-setsize={total}
      title={row.name}
      style={{ top: `${position * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
      onClick={onClick}
    >
      <span class="files-name clipped">{row.name}</span>{" "}
      <span class="files-type small clipped">{typeText(row)}</span>{" "}
      {match && (
        <span class={`files-match small files-${match}`}>
          <Icon name={matchLooks[match].icon} />
          {matchLooks[match].label}
        </span>
      )}
    </div>
  );
}
