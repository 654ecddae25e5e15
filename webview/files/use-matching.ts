import { useEffect, useState } from "preact/hooks";
import type { Match } from "../../engine/protocol";
import { ask } from "../host";
import { useSubject } from "../run-context";

export interface Matching {
  counts: Record<Match, number> | null;
  failure: string | null;
}

/** Keeps the engine comparing two files, for as long as the view is there to show the results. */
export function useMatching(isWanted: boolean): Matching {
  const subject = useSubject();
  const [matching, setMatching] = useState<Matching>({ counts: null, failure: null });
  useEffect(() => {
    if (!isWanted || matching.failure || matching.counts?.pending === 0) return;
    ask(subject, "matchFiles", {}).then(
      (counts) => setMatching({ counts, failure: null }),
      (error: Error) => setMatching({ counts: matching.counts, failure: error.message }),
    );
  }, [subject, isWanted, matching]);
  return matching;
}
