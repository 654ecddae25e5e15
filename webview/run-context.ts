import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { PanelRun } from "../engine/protocol";

export const RunContext = createContext<PanelRun | null>(null);

export function useRun(): PanelRun {
  const run = useContext(RunContext);
  if (!run) throw new Error("This view needs a run.");
  return run;
}
