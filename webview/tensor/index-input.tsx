import { useState } from "preact/hooks";
import type { Viewing } from "./viewing";

interface IndexInputProps {
  viewing: Viewing;
  dimension: number;
  onIndex(index: number): void;
}

/** The cursor's index in one dimension. */
export function IndexInput({ viewing, dimension, onIndex }: IndexInputProps) {
  const last = viewing.shape[dimension] - 1;
  const index = viewing.cursor[dimension];
  // Clearing the field on the way to another number must not bring the old number back.
  const [blankAt, setBlankAt] = useState<number | null>(null);
  const onInput = ({ valueAsNumber }: HTMLInputElement) => {
    setBlankAt(Number.isInteger(valueAsNumber) ? null : index);
    if (Number.isInteger(valueAsNumber)) onIndex(valueAsNumber);
  };
  return (
    <input
      type="number"
      class="index-input"
      min={0}
      max={last}
      value={blankAt === index ? "" : index}
      aria-label={`Index in dimension ${dimension}`}
      title={`Dimension ${dimension}: 0 to ${last}`}
      style={{ width: `calc(${String(last).length}ch + 14px)` }}
      onInput={(event) => onInput(event.currentTarget)}
      onBlur={() => setBlankAt(null)}
    />
  );
}
