import type { ViewName } from "../navigation";
import { tabAfterKey, type TabGroup, TITLES } from "./tabs";

interface TabListProps {
  group: TabGroup;
  front: ViewName;
  onShow(view: ViewName): void;
}

export function TabList({ group, front, onShow }: TabListProps) {
  const onKeyDown = (event: KeyboardEvent) => {
    const target = tabAfterKey(group, front, event.key);
    if (!target || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    onShow(target);
    document.getElementById(`tab-${target}`)?.focus();
  };
  return (
    <div
      class={`shell-tabs shell-${group.side}`}
      role="tablist"
      aria-label={group.label}
      onKeyDown={onKeyDown}
    >
      {group.views.map((view) => (
        <button
          key={view}
          id={`tab-${view}`}
          role="tab"
          aria-selected={view === front}
          aria-controls={`view-${view}`}
          tabIndex={view === front ? 0 : -1}
          onClick={() => onShow(view)}
        >
          {TITLES[view]}
        </button>
      ))}
    </div>
  );
}
