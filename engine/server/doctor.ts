import type { EngineLanes } from "../lanes/engine-lanes";
import type { Diagnosis, Params } from "../protocol";
import { diagnosePython } from "../python/interpreter";

function diagnoseNode(): Diagnosis {
  const { electron, node } = process.versions;
  const runtime = electron ? `${node} inside Electron ${electron}` : node;
  return { subject: "Node", ok: true, detail: `${runtime} at ${process.execPath}`, remedy: null };
}

async function diagnoseGpu(lanes: EngineLanes): Promise<Diagnosis> {
  const subject = "WebGPU";
  const status = await lanes.gpuStatus();
  if ("notice" in status) {
    return { subject, ok: false, detail: status.notice.message, remedy: status.notice.remedy };
  }
  const { hardware, software } = status.info;
  const detail = software ? `${hardware} (software: it runs on the CPU)` : hardware;
  return { subject, ok: true, detail, remedy: null };
}

export async function diagnose(lanes: EngineLanes, params: Params<"doctor">): Promise<Diagnosis[]> {
  const [gpu, python] = await Promise.all([diagnoseGpu(lanes), diagnosePython(params.python)]);
  return [diagnoseNode(), gpu, python].flat();
}
