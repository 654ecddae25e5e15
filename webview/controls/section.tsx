import "./section.css";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icon";

/** By title, so that a section stays open or closed from one op or run to the next. */
const openSections = new Map<string, boolean>();

interface SectionProps {
  title: string;
  detail?: string;
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** A pane that folds, like the side bar's own. While closed, it asks the engine for nothing. */
export function Section({ title, detail, startsOpen = true, children }: SectionProps) {
  const [open, setOpen] = useState(openSections.get(title) ?? startsOpen);
  const toggle = () => {
    openSections.set(title, !open);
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
