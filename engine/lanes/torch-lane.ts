import { isFloat } from "../../kernels/dtype";
import { denseBytes, denseTensor } from "../../kernels/elements";
import { elementCount, sameShape } from "../../kernels/layout";
import { type Call, NotSupported, type TensorArgument, tensorsIn } from "../ops/call";
import { opTable } from "../ops/table";
import type { LaneInfo } from "../protocol";
import type { PyTorch } from "../python/pytorch";
import type { Answer, ReplayRequest } from "../python/replay-server";
import { BytesMissing } from "../trace/tensor-reader";
import type { Op } from "../trace/trace";
import { type Lane, type LaneResult, RaisedOnLane } from "./lane";
import {
  comparablePositions,
  deviceType,
  homeOf,
  isErrorOfTheCall,
  requireReplayable,
} from "./torch-ops";

export const TORCH_PREFIX = "torch:";

/** A view computes nothing, so it is not worth sending a large base for. */
const LARGEST_VIEWED = 2 ** 20;

/** No bytes for a tensor that the op only overwrites, or takes the shape of. */
function contentsOf(tensor: TensorArgument, op: Op): Uint8Array {
  const kind = opTable.get(op.name)?.definition.kind;
  if (kind === "view" && elementCount(tensor.shape) > LARGEST_VIEWED) {
    throw new NotSupported("op", "A view of a large tensor is not sent to PyTorch.");
  }
  try {
    return denseBytes(tensor.read(tensor));
  } catch (error) {
    const isOut = op.writes.some(({ before }) => before.id === tensor.id) && "out" in op.kwargs;
    // The engine's reference has already computed such an op without those bytes.
    const isUnread = op.finished && (kind === "computed" || isOut);
    if (error instanceof BytesMissing && isUnread) return new Uint8Array(0);
    throw error;
  }
}

/** Devices differ in the dtype and shape of what they save for backward, so those are left out. */
function resultsOf(
  { reply, contents }: Answer,
  op: Op,
  tensors: ReadonlyMap<number, TensorArgument>,
  isPrecise: boolean,
): LaneResult[] {
  if (reply.t !== "results") return [];
  const note = reply.mappedTo ? `It has no such kernel, and ran ${reply.mappedTo}.` : undefined;
  return reply.results.flatMap(({ position, target, shape, dtype: held }, i) => {
    const written = op.writes.find(({ before }) => before.id === target)?.after;
    const recorded = position === null ? written : op.outputs.at(position);
    const standsFor = isPrecise && held === "float64" ? (recorded?.dtype ?? "") : "";
    const dtype = isFloat(standsFor) ? standsFor : held;
    const fits = !recorded || (recorded.dtype === dtype && sameShape(recorded.shape, shape));
    if (!fits && position !== 0) return [];
    const argument = target === null ? null : (tensors.get(target) ?? null);
    const tensor = denseTensor(held, shape, contents[i]);
    return [{ dtype, position, target: argument, tensor, note }];
  });
}

/** Runs a recorded op on the user's PyTorch: as recorded, or with a `nudge` in float64. */
export async function runOnPyTorch(
  pytorch: PyTorch,
  call: Call,
  device: string,
  nudge: number | null,
): Promise<LaneResult[]> {
  const { op } = call;
  if (!op) throw new NotSupported("op", "PyTorch replays only recorded ops.");
  const home = homeOf(op);
  const isForeign = nudge !== null || home !== device;
  requireReplayable(op, isForeign);
  const given = tensorsIn([...call.args, ...Object.values(call.kwargs)]);
  const tensors = new Map(given.map((tensor) => [tensor.id, tensor]));
  const contents = [...tensors.values()].map((tensor) => contentsOf(tensor, op));
  const storages = new Map(op.inputs.map(({ id, version }) => [id, version?.storage]));
  const defaultDtype = op.settings.default_dtype ?? call.defaultFloat;
  const request: ReplayRequest = {
    t: "replay",
    name: op.name,
    args: op.args,
    kwargs: op.kwargs,
    settings: { ...op.settings, default_dtype: nudge === null ? defaultDtype : "float64" },
    device,
    isForeign,
    nudge,
    tensors: [...tensors.values()].map(({ id, dtype, shape, strides, offset, ...rest }, i) => ({
      id,
      dtype,
      shape,
      strides,
      offset,
      storage: storages.get(id) ?? id,
      // What an accelerator's op took from the host stays there.
      device: deviceType(rest.device) === home ? device : "cpu",
      length: contents[i].length,
    })),
    positions: comparablePositions(op),
    targets: op.writes.map(({ before }) => before.id),
  };
  const answer = await pytorch.ask(request, contents);
  const { reply } = answer;
  if (reply.t === "unknown") {
    throw new NotSupported(
      "op",
      "The script defined this op or imported it, and its process has ended.",
    );
  }
  if (reply.t === "failed") throw new Error(`${reply.type}: ${reply.message}`);
  if (reply.t === "raised") {
    const error = `${reply.type}: ${reply.message}`;
    if (nudge === null && isErrorOfTheCall(op, reply.message)) throw new RaisedOnLane(error);
    throw new NotSupported("op", `PyTorch cannot run it here. ${error}`);
  }
  return resultsOf(answer, op, tensors, nudge !== null);
}

/** One device of the user's PyTorch. */
export class TorchLane implements Lane {
  readonly info: LaneInfo;

  constructor(
    private readonly pytorch: PyTorch,
    private readonly device: string,
    hardware: string,
  ) {
    this.info = { id: TORCH_PREFIX + device, hardware, software: false };
  }

  run(call: Call): Promise<LaneResult[]> {
    return runOnPyTorch(this.pytorch, call, this.device, null);
  }
}

/** Whether a check on this lane only repeats what the script did. */
export function recordedOn(op: Op, lane: string): boolean {
  return lane === (op.lane ?? TORCH_PREFIX + homeOf(op));
}
