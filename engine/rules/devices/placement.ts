/** Which of the user's devices computed an op. */
import { homeOf } from "../../lanes/torch-ops";
import type { Check } from "../../protocol";
import type { Op, Trace } from "../../trace/trace";
import { shortName } from "../evidence/dataflow";

const TORCH_LANE = /^torch:/;

/** A snippet's gpu op that fell back to the CPU counts as the CPU's, and so does the stand-in's. */
export function deviceOf(trace: Trace, op: Op): string {
  if (trace.start.language !== "python") return op.lane === "webgpu" ? "gpu" : "cpu";
  const home = homeOf(op);
  return home === trace.standIn ? "cpu" : home;
}

export function usesTwoDevices(trace: Trace, ops: readonly Op[]): boolean {
  const first = ops.length > 0 && deviceOf(trace, ops[0]);
  return ops.some((op) => deviceOf(trace, op) !== first);
}

/** It copies its last input and leaves the numbers as they are. */
export function isMove(op: Op): boolean {
  if (!/^(to_copy|clone|copy_)$/.test(shortName(op))) return false;
  return op.inputs.at(-1)?.dtype === op.results.at(0)?.dtype;
}

export interface Elsewhere {
  readonly lane: string;
  readonly device: string;
  readonly check: Check;
}

/** The op's checks on the user's other devices. The engine's lanes are no Python script's devices. */
export function checksElsewhere(trace: Trace, op: Op): Elsewhere[] {
  const isSnippetsOwn = (lane: string) => op.lane === "webgpu" && lane === "cpu";
  return [...op.checks]
    .filter(([lane, { check }]) => !check.repeat && (TORCH_LANE.test(lane) || isSnippetsOwn(lane)))
    .map(([lane, { check }]) => ({ lane, device: lane.replace(TORCH_LANE, ""), check }))
    .filter(({ device }) => device !== deviceOf(trace, op));
}

/** Whether a check found the script's own result beyond rounding. */
export function isOff(op: Op): boolean {
  for (const { check } of op.checks.values()) {
    if (check.off === "recorded" || check.off === "both") return true;
  }
  return false;
}

/** Equal for the same call, whichever device and dtype it ran in. */
export function signatureOf({ name, args, kwargs, inputs }: Op): string {
  const plain = JSON.stringify([args, kwargs], (key, argument: unknown) =>
    /^(tensor|device|pin_memory)$/.test(key) ? undefined : argument,
  );
  return `${name} ${plain} ${inputs.map(({ shape }) => shape).join(" ")}`;
}
