import "./buttons.css";
import type { ComponentChildren } from "preact";
import type { PanelCommand } from "../../engine/protocol";
import { revealLine, runCommand } from "../host";
import { useRun } from "../run-context";

interface CommandButtonProps {
  command: PanelCommand;
  secondary?: boolean;
  children: ComponentChildren;
}

export function CommandButton({ command, secondary, children }: CommandButtonProps) {
  return (
    <button class={secondary ? "button secondary" : "button"} onClick={() => runCommand(command)}>
      {children}
    </button>
  );
}

export function Link({ onClick, children }: { onClick(): void; children: ComponentChildren }) {
  return (
    <button class="link" onClick={onClick}>
      {children}
    </button>
  );
}

interface LineLinkProps {
  at: { file: string | null; line: number | null };
  onFollow?(): void;
}

/** Goes to a source line. The file is named only where it is not the script. */
export function LineLink({ at: { file, line }, onFollow }: LineLinkProps) {
  const script = useRun().summary.file;
  if (line === null) return null;
  const follow = () => {
    revealLine(file ?? script, line);
    onFollow?.();
  };
  return (
    <Link onClick={follow}>{(file ?? script) === script ? `line ${line}` : `${file}:${line}`}</Link>
  );
}
