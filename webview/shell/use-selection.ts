import { useEffect, useMemo, useState } from "preact/hooks";
import type { OpDetail } from "../../engine/protocol";
import { send } from "../host";
import type { NamedTensor, Navigation, ViewName } from "../navigation";
import { useRun } from "../run-context";
import { useRequest } from "../use-request";
import { shortOpName } from "../wording";

interface Selection extends Pick<Navigation, "op" | "tensor" | "at" | "pinned" | "pair"> {
  /** Which of the op's results stands in while `tensor` is null. The first by default. */
  value?: number;
}

const NOTHING: Selection = { op: null, tensor: null, at: null, pinned: null, pair: null };

/** The state behind `Navigation`, for one run. `show` must not change between renders. */
export function useSelection(show: (view: ViewName) => void): Navigation {
  const { id, focus, selection: elsewhere } = useRun();
  const [selection, setSelection] = useState<Selection>({ ...NOTHING, ...elsewhere });
  // A selection that was made elsewhere came after the focus.
  const [outdatedFocus] = useState(elsewhere && focus?.serial);
  const actions = useMemo(() => {
    const change = (part: Partial<Selection>) => setSelection((old) => ({ ...old, ...part }));
    // `at` is copied, so that following a link a second time goes back to its element.
    return {
      show,
      selectOp: (op: number, at?: readonly number[]) =>
        change({ op, tensor: null, value: undefined, at: at ? [...at] : null, pair: null }),
      selectTensor: (tensor: NamedTensor, at?: readonly number[]) =>
        change({ tensor, at: at ? [...at] : null }),
      pin: (pinned: NamedTensor | null) => change({ pinned }),
      compare: (a: NamedTensor, b: NamedTensor) => change({ pair: [a, b] }),
    };
  }, [show]);

  const opening = useOpening();
  useEffect(() => {
    if (!opening) return;
    setSelection((old) => (old.op === null && !old.tensor ? { ...old, ...opening } : old));
  }, [opening]);

  useEffect(() => {
    if (!focus || focus.serial === outdatedFocus) return;
    setSelection(({ pinned }) => ({ ...NOTHING, pinned, op: focus.op, value: focus.value }));
    show("tensor");
  }, [focus?.serial]);

  useEffect(() => {
    const { op, tensor, at } = selection;
    if (op !== null || tensor)
      send({ type: "selected", subject: id, selection: { op, tensor, at } });
  }, [id, selection]);

  const { op, pinned, pair } = selection;
  const answer = useRequest("op", op === null ? null : { index: op });
  const found = answer?.result ? resultOf(answer.result, selection.value) : null;
  const result = useMemo(() => found, [JSON.stringify(found)]);
  // The last op's result stays until the next is known. The new element is not one of its own.
  const at = selection.tensor || answer?.params.index === op ? selection.at : null;
  const tensor = selection.tensor ?? result;
  return useMemo(
    () => ({ ...actions, op, tensor, at, pinned, pair }),
    [actions, op, tensor, at, pinned, pair],
  );
}

/** A finished run opens on its root cause, or else on its last op. */
function useOpening(): Pick<Selection, "op" | "at"> | null {
  const { phase, opCount, findings } = useRun().summary;
  const cause = findings[0]?.op ?? null;
  const wantsLast = phase === "done" && opCount > 0 && cause === null;
  const last = useRequest("ops", wantsLast ? { start: opCount - 1, count: 1 } : null);
  const op = phase === "done" ? (cause ?? last?.result?.[0]?.index ?? null) : null;
  const at = cause === null ? null : (findings[0].element?.at ?? null);
  return useMemo(() => (op === null ? null : { op, at }), [op]);
}

function resultOf({ name, line, outputs }: OpDetail, value?: number): NamedTensor | null {
  const row = outputs.find((output) => output.value === value) ?? outputs.at(0);
  if (!row) return null;
  const place = line === null ? "" : `, line ${line}`;
  const label = row.name ?? `result of ${shortOpName(name)}${place}`;
  return { tensor: { kind: "value", value: row.value }, label };
}
