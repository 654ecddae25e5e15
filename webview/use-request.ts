import { useContext, useLayoutEffect, useState } from "preact/hooks";
import {
  opMethods,
  type PanelMethod,
  type PanelParams,
  type Result,
  type RunSummary,
} from "../engine/protocol";
import { ask } from "./host";
import { RunContext, useSubject } from "./run-context";

export interface Answer<M extends PanelMethod> {
  /** What this answers, which lags behind what is asked for while a request is under way. */
  params: PanelParams<M>;
  result: Result<M> | null;
  failure: string | null;
}

/**
 * Asks the engine, and again as the run proceeds. One request is under way at a time, so fast
 * scrolling builds no queue. The last answer stays until the next, so nothing flickers.
 * With null for `params`, nothing is asked.
 */
export function useRequest<M extends PanelMethod>(
  method: M,
  params: PanelParams<M> | null,
): Answer<M> | null {
  const id = useSubject();
  const summary = useContext(RunContext)?.summary;
  const wanted = JSON.stringify([params, summary && revisionOf(method, summary)]);
  const [state, setState] = useState({
    asked: "",
    busy: false,
    answer: null as Answer<M> | null,
  });

  // A plain effect would wait for the next frame before it asked.
  useLayoutEffect(() => {
    if (!params || state.busy || state.asked === wanted) return;
    setState({ ...state, asked: wanted, busy: true });
    const settle = (answer: Answer<M>) => setState({ asked: wanted, busy: false, answer });
    ask(id, method, params).then(
      (result) => settle({ params, result, failure: null }),
      (error: Error) => settle({ params, result: null, failure: error.message }),
    );
  }, [id, method, params, wanted, state]);

  return state.answer;
}

/** Ops gain checks as the run proceeds. A tensor's values never change, and are costly to read. */
function revisionOf(method: PanelMethod, summary: RunSummary) {
  const { phase, opCount, checkedCount, lateCheckCount } = summary;
  return opMethods.some((each) => each === method)
    ? [phase, opCount, checkedCount, lateCheckCount]
    : [phase];
}
