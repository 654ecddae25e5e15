import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { Link } from "../controls/buttons";
import { Callout } from "../controls/callout";

/** Keeps one view's failure from taking the others with it. */
export function ViewBoundary({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((caught) => console.error(caught));
  if (!error) return <>{children}</>;
  return (
    <div class="stack" role="alert">
      <Callout tone="error" title="This view failed" aside={<Link onClick={reset}>Try again</Link>}>
        <p class="verbatim">{error instanceof Error ? error.message : String(error)}</p>
        <p class="muted">If it fails again, please report it, with a repro bundle or the file.</p>
      </Callout>
    </div>
  );
}
