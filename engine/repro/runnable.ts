import { isDtype } from "../../kernels/dtype";
import { onlyComputes } from "../lanes/guarded-pytorch";
import { requireReplayable } from "../lanes/torch-ops";
import { NotSupported } from "../ops/call";
import type { Op } from "../trace/trace";
import { isIdentifier } from "./names";
import { isDevice } from "./program";

const ATEN_OP = /^aten\.(?:_?[a-z]\w*|__i?(?:and|or|xor|lshift|rshift)__)\.(\w+)$/;

/** Why a script may not or cannot call this op, or null if it can. A trace's op names are untrusted. */
export function whyNotRunnable(op: Op): string | null {
  const overload = ATEN_OP.exec(op.name)?.[1];
  const isName = overload && (overload === "default" || isIdentifier(overload));
  if (!isName) return `${op.name} is not one of PyTorch's own ops`;
  if (!onlyComputes(op.name)) return `${op.name} cannot be run on its own`;
  if (op.draw) return `${op.name} draws random numbers`;
  const isPlain = [...op.inputs, ...op.results].every(
    ({ version, dtype, device }) => version && isDtype(dtype) && isDevice(device),
  );
  if (!isPlain) return `${op.name} has a tensor that a script cannot rebuild`;
  try {
    // Unlike a replay, a script rebuilds the storage that `as_strided` reads.
    const isRawView = op.name === "aten.as_strided.default";
    requireReplayable(isRawView ? { ...op, name: "aten.view.default" } : op, false);
    return null;
  } catch (error) {
    if (error instanceof NotSupported) return `${op.name} cannot be run on its own`;
    throw error;
  }
}

/** Whether it belongs in a repro that leads up to another op. A literal is an input instead. */
export function isStep(op: Op): boolean {
  return !op.name.startsWith("aten.lift_fresh") && whyNotRunnable(op) === null;
}
