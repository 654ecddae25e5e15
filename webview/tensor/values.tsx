import { useState } from "preact/hooks";
import { clamp } from "../controls/scroll-axis";
import { ValueGrid } from "./value-grid";

/** A grid over the last two dimensions, with an index that reaches any element. */
export function Values({ value, shape }: { value: number; shape: readonly number[] }) {
  const [index, setIndex] = useState(shape.map(() => 0));
  const leading = index.slice(0, -2);
  const moveTo = (coordinates: number[]) =>
    setIndex(shape.map((size, dimension) => clamp(coordinates[dimension], 0, size - 1)));

  const onInput = (dimension: number, input: HTMLInputElement) => {
    if (Number.isInteger(input.valueAsNumber)) moveTo(index.with(dimension, input.valueAsNumber));
  };
  return (
    <>
      {shape.length > 0 && (
        <div class="element-index" role="group" aria-label="Go to an element">
          <span class="muted">index</span>
          {shape.map((size, dimension) => (
            <input
              type="number"
              min={0}
              max={size - 1}
              value={index[dimension]}
              aria-label={`Index in dimension ${dimension}`}
              title={`Dimension ${dimension}: 0 to ${size - 1}`}
              style={{ width: `calc(${String(size - 1).length}ch + 28px)` }}
              onInput={(event) => onInput(dimension, event.currentTarget)}
            />
          ))}
        </div>
      )}
      <ValueGrid
        value={value}
        leading={leading}
        rows={shape.at(-2) ?? 1}
        columns={shape.at(-1) ?? 1}
        cursor={{ row: index.at(-2) ?? 0, column: index.at(-1) ?? 0 }}
        onMove={({ row, column }) => moveTo([...leading, row, column].slice(-shape.length))}
      />
    </>
  );
}
