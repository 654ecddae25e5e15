import type { Dtype } from "../../kernels/dtype";
import {
  denseTensor,
  type Elements,
  encode,
  type HostTensor,
  valuesOf,
} from "../../kernels/elements";
import { coordinatesOf, elementCount, type Shape } from "../../kernels/layout";
import { laneFor } from "../lanes/choose";
import { REFERENCE } from "../lanes/engine-lane";
import type { EngineLanes } from "../lanes/engine-lanes";
import {
  type Diff,
  type DiffElement,
  type DiffSide,
  type HeatMap,
  type NoDiff,
  RECORDED,
  type Side,
} from "../protocol";
import { checkOp } from "../replay/check-op";
import { distance, largestDistance, ulpsFrom } from "../replay/compare";
import { keptLaneResult } from "../replay/lane-results";
import { checkOf } from "../report/report";
import { BytesMissing } from "../trace/tensor-reader";
import type { Op } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { elementText } from "./number-text";

const HEAT_MAP_SIDE = 96;

interface Loaded extends DiffSide {
  tensor: HostTensor | null;
}

function laneLabel({ id, hardware, software }: TraceFolder["trace"]["lanes"][number]): string {
  return `${id} (${hardware}${software ? ", software" : ""})`;
}

function recordedLabel(folder: TraceFolder, op: Op, slot: number): string {
  const lane = folder.trace.lanes.find(({ id }) => id === op.lane);
  if (lane) return `recorded on ${laneLabel(lane)}`;
  const owner = folder.trace.start.language === "python" ? "PyTorch's " : "";
  return `recorded on ${op.lane ?? owner + op.results[slot].device}`;
}

/** From the trace where it was kept, and otherwise computed now, on this machine. */
async function loadSide(
  folder: TraceFolder,
  engine: EngineLanes,
  op: Op,
  slot: number,
  side: Side,
): Promise<Loaded> {
  const { trace } = folder;
  if (side === RECORDED) {
    const check = checkOf(trace, op, REFERENCE) ?? null;
    const tensor = folder.read(op.results[slot]);
    return { side, label: recordedLabel(folder, op, slot), check, tensor };
  }
  const kept = keptLaneResult(folder, op, side, slot);
  const lane = kept ? null : await laneFor(folder, engine, side);
  if (!lane) {
    const info = trace.lanes.find(({ id }) => id === side);
    const check = checkOf(trace, op, side) ?? null;
    return { side, label: info ? laneLabel(info) : side, check, tensor: kept };
  }
  const { lanes } = await checkOp(folder, engine, side === REFERENCE ? [] : [lane], op);
  const outcome = lanes.get(side);
  const tensor = outcome?.results?.[slot] ?? null;
  return { side, label: laneLabel(lane.info), check: outcome?.check ?? null, tensor };
}

function whyMissing({ side, check }: Loaded): string {
  if (check?.reason === "random") return "A random op is never drawn again, so it has no diff.";
  if (check?.raises === "lane") return `It raises on ${side}. ${check.note}`;
  if (check?.verdict !== "unchecked") return `The ${side} lane's result was not kept.`;
  return `It is unchecked on ${side}: ${check.reason}. ${check.note ?? ""}`.trim();
}

function heatMapOf(a: Elements, b: Elements, shape: Shape): HeatMap {
  const width = shape.at(-1) ?? 1;
  const height = elementCount(shape.slice(0, -1));
  const rowsPerCell = Math.max(1, Math.ceil(height / HEAT_MAP_SIDE));
  const columnsPerCell = Math.max(1, Math.ceil(width / HEAT_MAP_SIDE));
  const rows = Math.ceil(height / rowsPerCell);
  const columns = Math.ceil(width / columnsPerCell);
  const cells = new Float64Array(rows * columns);
  for (let i = 0; i < a.length; i++) {
    if (a[i] === b[i]) continue;
    const cell =
      Math.floor(i / width / rowsPerCell) * columns + Math.floor((i % width) / columnsPerCell);
    cells[cell] = Math.max(cells[cell], distance(a[i], b[i]));
  }
  return { rows, columns, rowsPerCell, columnsPerCell, cells };
}

/** The position with the largest score, and how many scored above zero. */
function largest(
  length: number,
  score: (i: number) => number,
): { position: number; count: number } {
  const found = { position: 0, count: 0 };
  let best = 0;
  for (let i = 0; i < length; i++) {
    const value = score(i);
    if (value > 0) found.count++;
    if (value > best) [best, found.position] = [value, i];
  }
  return found;
}

function compare(a: HostTensor, b: HostTensor, reference: HostTensor | null) {
  const { dtype, shape } = a;
  const [first, second] = [valuesOf(a), valuesOf(b)];
  const exact = reference && valuesOf(reference);
  const ulps = (values: Elements, i: number) => exact && ulpsFrom(exact[i], values[i], dtype);
  const differences = largest(first.length, (i) => distance(first[i], second[i]));
  const { position } =
    differences.count > 0 ? differences : largest(first.length, (i) => ulps(first, i) ?? 0);
  const describe = (): DiffElement => ({
    coordinates: coordinatesOf(shape, position),
    a: elementText(first[position], dtype),
    b: elementText(second[position], dtype),
    reference: exact && elementText(exact[position], reference.dtype),
    ulpsA: ulps(first, position),
    ulpsB: ulps(second, position),
  });
  const lean = reference
    ? largestDistance(a, reference).absolute - largestDistance(b, reference).absolute
    : 0;
  return {
    dtype,
    shape,
    differing: differences.count,
    worst: first.length > 0 ? describe() : null,
    nearer: lean < 0 ? "a" : lean > 0 ? "b" : "neither",
    heatMap: heatMapOf(first, second, shape),
  } as const;
}

/** As a side of a diff, the reference is rounded to the result's dtype like any other lane. */
function inDtype(tensor: HostTensor, dtype: Dtype): HostTensor {
  return tensor.dtype === dtype
    ? tensor
    : denseTensor(dtype, tensor.shape, encode(dtype, valuesOf(tensor)));
}

export async function diffOp(
  folder: TraceFolder,
  engine: EngineLanes,
  request: { index: number; output: number; a: Side; b: Side },
): Promise<Diff | NoDiff> {
  const op = folder.trace.op(request.index);
  if (!op.results.at(request.output)) return { unavailable: "This op gave no tensor to compare." };
  try {
    const load = (side: Side) => loadSide(folder, engine, op, request.output, side);
    const { dtype } = folder.read(op.results[request.output]);
    const { tensor: first, ...a } = await load(request.a);
    if (!first) return { unavailable: whyMissing({ ...a, tensor: null }) };
    const { tensor: second, ...b } = await load(request.b);
    if (!second) return { unavailable: whyMissing({ ...b, tensor: null }) };
    const reference = await load(REFERENCE);
    return { a, b, ...compare(inDtype(first, dtype), inDtype(second, dtype), reference.tensor) };
  } catch (error) {
    if (error instanceof BytesMissing) return { unavailable: error.message };
    throw error;
  }
}
