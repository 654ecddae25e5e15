/** Which ops PyTorch may be asked to run again, and what their results mean on another device. */
import { isDtype } from "../../kernels/dtype";
import { NotSupported } from "../ops/call";
import type { Argument } from "../trace/events";
import type { Op } from "../trace/trace";

const OUTSIDE_NAMESPACES =
  /^(\w*c10d\w*|_dtensor|symm_mem|fsdp|debug\w*|profiler|prim|higher_order|image|video_reader|torchaudio\w*|torchcodec\w*|torio\w*)\./;
const OUTSIDE_OPS = /^aten\.(from_file|save|_print|warn|_assert_async|_functional_assert\w*)\./;
/** A replay rebuilds the elements of its inputs, and not the rest of their storages. */
const ABOUT_STORAGE =
  /^aten\.(as_strided\w*|set_?|set_data|resize\w*|_resize\w*|_reshape_alias\w*|is_set_to|\w*pin_memory|is_pinned|record_stream|\w*storage\w*|_efficientzerotensor|_fused_sdp_choice|_use_\w+|\w*empty\w*)\./;
/** They read what their own device's forward kernel left for them. */
const HOME_ONLY = /^aten\.\w*(embedding_bag|ctc_loss|rnn|_thnn_fused)\w*backward/;
/** Past the first, their outputs are scratch space or laid out as the vendor likes. */
const FIRST_OUTPUT_ONLY = /^aten\.\w*(embedding_bag|ctc_loss|log_sigmoid_forward)(?!\w*backward)/;
/** PyTorch picks these, or their arguments' form, by device. A script never asked for them. */
const CHOSEN_BY_DEVICE =
  /^aten\.\w*(native_|cudnn|mkldnn|miopen|_mps|fused|attention|transformer|embedding_bag|ctc_loss|log_sigmoid|_slow_|_nnpack|batch_norm)/;
/** No kernel at all, an argument that must stay on the host, or a lack of memory. */
const NOT_ABOUT_THE_CALL =
  /Could not run|not currently implemented|out of memory|allocate|same device|to be on|CPU\b.*tensor|tensor.*\bCPU\b/i;

export function deviceType(device: string): string {
  return device.split(":")[0];
}

/** The kind of device that ran it. */
export function homeOf(op: Op): string {
  const devices = [...op.inputs, ...op.results].map(({ device }) => deviceType(device));
  const asked = typeof op.kwargs.device === "string" ? [deviceType(op.kwargs.device)] : [];
  return [...devices, ...asked].find((device) => device !== "cpu") ?? "cpu";
}

function leavesOf(argument: Argument): Argument[] {
  return Array.isArray(argument) ? argument.flatMap(leavesOf) : [argument];
}

/** Throws unless the op can run again with no effect beyond its results. */
export function requireReplayable(op: Op, isForeign: boolean): void {
  const leaves = leavesOf([...op.args, ...Object.values(op.kwargs)]);
  const isOnlyEffect = op.finished && op.results.length === 0 && op.scalar === undefined;
  // A custom op's text argument may be a path or an address.
  const mayNamePlace = !op.name.startsWith("aten.") && leaves.some((a) => typeof a === "string");
  if (
    OUTSIDE_NAMESPACES.test(op.name) ||
    OUTSIDE_OPS.test(op.name) ||
    isOnlyEffect ||
    mayNamePlace
  ) {
    throw new NotSupported("op", "It may act outside its tensors, so it is never run again.");
  }
  const unreadable = [...op.inputs, ...op.results].find((v) => !v.version || !isDtype(v.dtype));
  if (unreadable) {
    throw new NotSupported(
      "dtype",
      `${unreadable.kind ?? unreadable.dtype} tensors are not replayed.`,
    );
  }
  if (leaves.some((leaf) => typeof leaf === "object" && leaf !== null && "other" in leaf)) {
    throw new NotSupported("op", "The trace does not hold one of its arguments.");
  }
  if (ABOUT_STORAGE.test(op.name)) {
    throw new NotSupported("op", "It is about a storage or a device, and not about values.");
  }
  if (isForeign && HOME_ONLY.test(op.name)) {
    throw new NotSupported("op", "It reads state that only its own kernel understands.");
  }
}

/** The positions of the outputs that mean the same wherever the op runs. */
export function comparablePositions(op: Op): number[] {
  if (op.scalar !== undefined || FIRST_OUTPUT_ONLY.test(op.name)) return [0];
  const written = new Set(op.writes.map(({ after }) => after));
  const isWorkspace = (position: number) => /rnn/.test(op.name) && position > 2;
  return op.outputs.flatMap((output, position) =>
    output && !written.has(output) && !isWorkspace(position) ? [position] : [],
  );
}

/** Whether the script's own line would meet this error, had it run on the other device. */
export function isErrorOfTheCall(op: Op, message: string): boolean {
  return !CHOSEN_BY_DEVICE.test(op.name) && !NOT_ABOUT_THE_CALL.test(message);
}
