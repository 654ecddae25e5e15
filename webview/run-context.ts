import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { PanelRun, RecentRun } from "../engine/protocol";

export const RunContext = createContext<PanelRun | null>(null);

export function useRun(): PanelRun {
  const run = useContext(RunContext);
  if (!run) throw new Error("This view needs a run.");
  return run;
}

/** The id that requests name: the run's, or that of the files on show. */
export const SubjectContext = createContext(0);

export function useSubject(): number {
  return useContext(SubjectContext);
}

export const RecentRunsContext = createContext<RecentRun[]>([]);
