import "./callout.css";
import type { ComponentChildren } from "preact";
import type { Severity } from "../../engine/protocol";
import { Icon } from "./icon";

export type Tone = Severity | "good" | "busy" | "stopped";

const ICONS: Record<Tone, string> = {
  error: "error",
  warning: "warning",
  note: "info",
  good: "pass",
  busy: "loading codicon-modifier-spin",
  stopped: "stop-circle",
};

export function ToneIcon({ tone }: { tone: Tone }) {
  return <Icon name={`${ICONS[tone]} tone-${tone}`} />;
}

interface CalloutProps {
  tone: Tone;
  title: string;
  /** Beside the title, such as a link to a line. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Callout({ tone, title, aside, children }: CalloutProps) {
  return (
    <div class="callout">
      <ToneIcon tone={tone} />
      <div class="callout-body">
        <div class="callout-head">
          <h2>{title}</h2> {aside}
        </div>
        {children}
      </div>
    </div>
  );
}
