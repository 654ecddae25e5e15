import { useEffect, useRef, useState } from "preact/hooks";
import type { OpFilter, PanelParams } from "../../engine/protocol";
import { onCursor } from "../host";
import { useNavigation } from "../navigation";
import { useRequest } from "../use-request";

/** Selects the op of the line that the editor's cursor moves to. */
export function useCursor(filter: OpFilter): void {
  const navigation = useNavigation();
  const near = navigation?.op ?? null;
  const [cursor, setCursor] = useState<PanelParams<"opAtLine"> | null>(null);
  const latest = useRef({ near, filter });
  latest.current = { near, filter };
  useEffect(() => onCursor(({ file, line }) => setCursor({ file, line, ...latest.current })), []);

  const answer = useRequest("opAtLine", cursor);
  useEffect(() => {
    if (!cursor || JSON.stringify(answer?.params) !== JSON.stringify(cursor)) return;
    // Heeded once, or each answer during a run would take the selection back there.
    setCursor(null);
    const op = answer?.result ?? null;
    if (op !== null && op !== near) navigation?.selectOp(op);
  }, [answer, cursor]);
}
