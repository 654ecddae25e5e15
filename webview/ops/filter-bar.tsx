import { useState } from "preact/hooks";
import type { OpFilter } from "../../engine/protocol";
import { Icon } from "../controls/icon";
import { OUTCOMES_BY_WEIGHT } from "./checks";
import { BADGES } from "./op-row";

interface FilterBarProps {
  filter: OpFilter;
  dtypes: readonly string[];
  devices: readonly string[];
  onChange(filter: OpFilter): void;
  onUnfold(unfold: "all" | "none"): void;
  /** The down arrow leaves the text for the tree. */
  onLeave(): void;
}

export function FilterBar({
  filter,
  dtypes,
  devices,
  onChange,
  onUnfold,
  onLeave,
}: FilterBarProps) {
  const [isOpen, setIsOpen] = useState(false);
  const named = (values: readonly string[]) => values.map((value) => [value, value]);
  const choices = {
    dtype: named(dtypes),
    device: named(devices),
    verdict: named(OUTCOMES_BY_WEIGHT),
    badge: [
      ["finding", "finding"],
      ...Object.entries(BADGES).map(([badge, { text }]) => [badge, text]),
    ],
  };
  const keys = Object.keys(choices) as (keyof typeof choices)[];
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Escape") onChange({});
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    onLeave();
  };
  return (
    <div class="op-filter" role="search">
      <div class="op-filter-line">
        <input
          type="text"
          aria-label="Filter ops by text"
          placeholder="Filter (op, name or source)"
          spellcheck={false}
          value={filter.text ?? ""}
          onInput={(event) => onChange({ ...filter, text: event.currentTarget.value })}
          onKeyDown={onKeyDown}
        />
        <Action
          icon={keys.some((key) => filter[key]) ? "filter-filled" : "filter"}
          label="More filters"
          expanded={isOpen}
          onClick={() => setIsOpen(!isOpen)}
        />
        <Action icon="expand-all" label="Unfold all" onClick={() => onUnfold("all")} />
        <Action icon="collapse-all" label="Fold all" onClick={() => onUnfold("none")} />
      </div>
      {isOpen && (
        <div class="op-filter-choices">
          {keys.map((key) => (
            <select
              aria-label={`Filter by ${key}`}
              value={filter[key] ?? ""}
              onChange={(event) => onChange({ ...filter, [key]: event.currentTarget.value })}
            >
              <option value="">Any {key}</option>
              {choices[key].map(([value, text]) => (
                <option value={value}>{text}</option>
              ))}
            </select>
          ))}
        </div>
      )}
    </div>
  );
}

interface ActionProps {
  icon: string;
  label: string;
  expanded?: boolean;
  onClick(): void;
}

function Action({ icon, label, expanded, onClick }: ActionProps) {
  return (
    <button
      class="op-action"
      aria-label={label}
      aria-expanded={expanded}
      title={label}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}
