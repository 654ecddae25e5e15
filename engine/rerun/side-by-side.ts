/** One element of an op's result: as it was recorded, on each lane here, and in the reference. */
import { type HostTensor, valuesOf } from "../../kernels/elements";
import { coordinatesOf, denseLayout, elementCount, positionOf } from "../../kernels/layout";
import { elementText } from "../inspect/number-text";
import { REFERENCE } from "../lanes/engine-lane";
import { TORCH_PREFIX } from "../lanes/torch-lane";
import { homeOf } from "../lanes/torch-ops";
import type { FindingElement, SideBySide } from "../protocol";
import type { OpOutcome } from "../replay/check-op";
import { distance } from "../replay/compare";
import type { Op, Trace } from "../trace/trace";
import { placeOf } from "./places";

/** What computed the op for the script. */
export function recordedHardware({ lanes, standIn, environment }: Trace, op: Op): string {
  const home = homeOf(op);
  if (!op.lane && home === standIn) return `stand-in for ${home}`;
  const lane = lanes.find(({ id }) => id === (op.lane ?? TORCH_PREFIX + home));
  if (lane) return lane.hardware;
  if (home === "cpu") return environment.cpu ?? "CPU";
  const device = environment.devices?.split(", ").find((each) => each.startsWith(home));
  return /\((.+)\)$/.exec(device ?? "")?.[1] ?? home;
}

interface Spot {
  slot: number;
  position: number;
}

function namedSpot({ recorded }: OpOutcome, { at, dtype }: FindingElement): Spot | null {
  const holdsIt = (tensor: HostTensor | null) =>
    tensor?.dtype === dtype &&
    tensor.shape.length === at.length &&
    at.every((coordinate, dim) => coordinate < tensor.shape[dim]);
  const slot = recorded.findIndex(holdsIt);
  const tensor = recorded[slot];
  return tensor ? { slot, position: positionOf(denseLayout(tensor.shape), at) } : null;
}

/** Where any lane is furthest from the recorded result. */
function widestSpot({ recorded, lanes }: OpOutcome): Spot | null {
  let widest: Spot | null = null;
  let widestGap = -1;
  for (const [slot, tensor] of recorded.entries()) {
    if (!tensor || elementCount(tensor.shape) === 0) continue;
    const theirs = valuesOf(tensor);
    for (const { results } of lanes.values()) {
      const result = results?.[slot];
      const ours = result ? valuesOf(result) : [];
      for (let position = 0; position < ours.length; position++) {
        const gap = distance(ours[position], theirs[position]);
        if (gap > widestGap) [widest, widestGap] = [{ slot, position }, gap];
      }
    }
  }
  return widest;
}

/** Null where no lane computed the op. `element` picks the element, if it lies in a result. */
export function sideBySide(
  original: Trace,
  op: Op,
  outcome: OpOutcome,
  element?: FindingElement,
): SideBySide | null {
  const spot = (element && namedSpot(outcome, element)) ?? widestSpot(outcome);
  const recorded = spot && outcome.recorded[spot.slot];
  if (!spot || !recorded) return null;
  const textIn = (tensor: HostTensor) => elementText(valuesOf(tensor)[spot.position], tensor.dtype);
  const computed = [...outcome.lanes].flatMap(([lane, { check, results }]) => {
    const result = results?.[spot.slot];
    return result ? [{ lane, value: textIn(result), verdict: check.verdict }] : [];
  });
  return {
    op: placeOf(op),
    result: spot.slot,
    at: coordinatesOf(recorded.shape, spot.position),
    dtype: recorded.dtype,
    recorded: { hardware: recordedHardware(original, op), value: textIn(recorded) },
    here: computed.filter(({ lane }) => lane !== REFERENCE),
    reference: computed.find(({ lane }) => lane === REFERENCE)?.value ?? null,
  };
}
