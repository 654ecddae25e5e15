import "./section.css";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icon";

/** By title, so that a section stays closed from one op or run to the next. */
const closedSections = new Set<string>();

interface SectionProps {
  title: string;
  detail?: string;
  children: ComponentChildren;
}

/** A pane that folds, like the side bar's own. While closed, it asks the engine for nothing. */
export function Section({ title, detail, children }: SectionProps) {
  const [open, setOpen] = useState(!closedSections.has(title));
  const toggle = () => {
    if (open) closedSections.add(title);
    else closedSections.delete(title);
    setOpen(!open);
  };
  return (
    <section aria-label={title}>
      <h2>
        <button class="section-head" aria-expanded={open} onClick={toggle}>
          <Icon name={open ? "chevron-down" : "chevron-right"} />
          <span class="section-title">{title}</span>
          <span class="muted clipped">{detail}</span>
        </button>
      </h2>
      {open && children}
    </section>
  );
}
