import type { ComponentChildren } from "preact";
import { Icon } from "../controls/icon";

interface ToolButtonProps {
  label: string;
  icon?: string;
  /** The key that does the same in the map. */
  shortcut?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick(): void;
  children?: ComponentChildren;
}

/** When disabled it keeps the focus, which a keyboard user would otherwise lose. */
export function ToolButton(props: ToolButtonProps) {
  const { label, icon, shortcut, pressed, disabled, onClick, children } = props;
  return (
    <button
      class="tensor-tool"
      aria-label={label}
      title={shortcut ? `${label} (${shortcut})` : label}
      aria-pressed={pressed}
      aria-disabled={disabled}
      onClick={disabled ? undefined : onClick}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
