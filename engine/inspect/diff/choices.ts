/** The sides that one op's results can be compared on. */
import { REFERENCE } from "../../lanes/engine-lane";
import {
  type DiffChoices,
  type DiffSide,
  EAGER,
  type LaneInfo,
  RECORDED,
  type Side,
  UNROUNDED_REFERENCE,
} from "../../protocol";
import { checkOf, tensorBrief } from "../../report/report";
import type { Op, Trace, Value } from "../../trace/trace";
import { wasPassedOver } from "./check-now";

type Output = DiffChoices["outputs"][number];

const BLAME = ": further off than rounding explains";

function laneLabel({ id, hardware, software }: LaneInfo): string {
  return `${id} (${hardware}${software ? ", software" : ""})`;
}

function recordedLabel(trace: Trace, op: Op, { device }: Value): string {
  const lane = trace.lanes.find(({ id }) => id === op.lane);
  if (lane) return `recorded on ${laneLabel(lane)}`;
  const owner = trace.start.language === "python" ? "PyTorch's " : "";
  return `recorded on ${op.lane ?? owner + device}`;
}

function outputLabel(trace: Trace, value: Value, position: number): string {
  const { name, dtype, shape } = tensorBrief(trace, value);
  return `${name ?? `result[${position}]`}: ${dtype}[${shape.join(", ")}]`;
}

function valueSide(side: Side, label: string, { id }: Value): DiffSide {
  return { side, label, check: null, checkable: false, tensor: { kind: "value", value: id } };
}

function laneOutput(trace: Trace, op: Op, value: Value, output: number): Output {
  const onLane = (lane: string) => ({ kind: "lane", op: op.index, output, lane }) as const;
  // The engine's own two lanes run anywhere, whichever the run was checked on.
  const ids = new Set([...trace.lanes.map(({ id }) => id), REFERENCE, "cpu"]);
  const lanes = [...ids].map((id): DiffSide => {
    const info = trace.lanes.find((lane) => lane.id === id);
    const check = info && checkOf(trace, op, id);
    const label = info ? laneLabel(info) : `${id} (computed now, on this machine)`;
    const blamed = check?.verdict === "diverged" && check.off !== "recorded" ? BLAME : "";
    return {
      side: id,
      label: id === REFERENCE ? `the reference, rounded to ${value.dtype}` : label + blamed,
      check: check ?? null,
      checkable: wasPassedOver(check),
      tensor: onLane(id),
    };
  });
  const isOff = [...op.checks.values()].some(({ check }) => check.off && check.off !== "lane");
  const recorded = recordedLabel(trace, op, value) + (isOff ? BLAME : "");
  return {
    label: outputLabel(trace, value, output),
    sides: [valueSide(RECORDED, recorded, value), ...lanes],
    reference: onLane(UNROUNDED_REFERENCE),
  };
}

/** The recorded result stands on the side of its own device, and a lane on the other. */
function initialSides(trace: Trace, op: Op): DiffChoices["initial"] {
  const ids = trace.lanes.map(({ id }) => id);
  const diverged = (id: string) => op.checks.get(id)?.check.verdict === "diverged";
  const works = (id: string) => {
    const check = checkOf(trace, op, id);
    return check?.verdict !== "unchecked" || wasPassedOver(check);
  };
  const wasOnCpu = (op.results.at(0)?.device ?? "cpu") === "cpu" || op.lane === "cpu";
  const cpus = ["torch:cpu", "cpu"].filter((id) => ids.includes(id));
  const gpus = ids.filter((id) => id !== REFERENCE && !cpus.includes(id));
  const opposite = wasOnCpu ? gpus : cpus;
  const other = [...opposite, ...ids].find(diverged) ?? opposite.find(works) ?? REFERENCE;
  return !wasOnCpu && cpus.includes(other) ? { a: other, b: RECORDED } : { a: RECORDED, b: other };
}

export function diffChoices(trace: Trace, op: Op): DiffChoices {
  const place = { name: op.name, file: op.site.file, line: op.site.line };
  if (!op.twin?.pairs.length) {
    const outputs = op.results.map((value, output) => laneOutput(trace, op, value, output));
    return { ...place, outputs, initial: initialSides(trace, op) };
  }
  const outputs = op.twin.pairs.map(({ compiled, eager }, position) => ({
    label: outputLabel(trace, compiled, position),
    sides: [
      valueSide(RECORDED, "the compiled call", compiled),
      valueSide(EAGER, "its eager twin", eager),
    ],
    reference: null,
  }));
  return { ...place, outputs, initial: { a: RECORDED, b: EAGER } };
}
