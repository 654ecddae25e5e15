import { CastHistory } from "../devices/cast-history";
import { useNavigation } from "../navigation";
import { OpInspector } from "../ops/op-inspector";
import { useRun } from "../run-context";
import { TensorView } from "../tensor/tensor-view";
import { ViewBoundary } from "./view-boundary";

/** The selected op, one tensor, and the casts that led to it. */
export function TensorTab() {
  const { op = null, tensor, at } = useNavigation() ?? {};
  const { phase, opCount } = useRun().summary;
  if (op === null && !tensor) {
    return (
      <p class="stack muted">
        {phase === "done" && opCount === 0
          ? "The script made no tensors. Add a tensor op and run it again."
          : "Select an op in Ops to see its tensors."}
      </p>
    );
  }
  return (
    <>
      <ViewBoundary>{op !== null && <OpInspector index={op} />}</ViewBoundary>
      <ViewBoundary>{tensor && <TensorView tensor={tensor} at={at ?? undefined} />}</ViewBoundary>
      <ViewBoundary>
        {tensor?.tensor.kind === "value" && <CastHistory value={tensor.tensor.value} />}
      </ViewBoundary>
    </>
  );
}
