import type { TraceFolder } from "../trace/trace-folder";
import type { EngineLanes } from "./engine-lanes";
import type { Lane } from "./lane";

const laneIds = ["reference", "cpu", "webgpu"];

export function checkLaneIds(ids: readonly string[] | null): void {
  const unknown = ids?.find((id) => !laneIds.includes(id));
  if (unknown === undefined) return;
  throw new Error(`There is no lane "${unknown}". Choose from ${laneIds.join(", ")}, or none.`);
}

/** One of the engine's lanes, or null where this machine lacks it. */
export async function engineLane(engine: EngineLanes, id: string): Promise<Lane | null> {
  if (id === "reference" || id === "cpu") return engine[id];
  const status = id === "webgpu" ? await engine.gpuStatus() : null;
  return status && "lane" in status ? status.lane : null;
}

/** The lanes that a run is checked on. The trace is told of each, and why any is absent. */
export async function chooseLanes(
  folder: TraceFolder,
  engine: EngineLanes,
  wanted: readonly string[] | null,
): Promise<Lane[]> {
  const lanes: Lane[] = [];
  for (const id of new Set(wanted ?? laneIds)) {
    const lane = await engineLane(engine, id);
    if (lane) lanes.push(lane);
    folder.note(lane ? { t: "lane", ...lane.info } : { t: "absentLane", id });
  }
  const gpu = folder.trace.absentLanes.includes("webgpu") ? await engine.gpuStatus() : null;
  if (gpu && "notice" in gpu) folder.note({ t: "notice", ...gpu.notice });
  return lanes;
}
