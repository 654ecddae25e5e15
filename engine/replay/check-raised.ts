/** An op that raised in the script is tried on PyTorch's other devices. */
import { type Lane, RaisedOnLane } from "../lanes/lane";
import { recordedOn, TORCH_PREFIX } from "../lanes/torch-lane";
import { homeOf, isErrorOfTheCall } from "../lanes/torch-ops";
import type { Call } from "../ops/call";
import type { Check } from "../protocol";
import type { Op } from "../trace/trace";
import { unchecked } from "./unchecked";

const NOT_FROM_THE_OP = ["KeyboardInterrupt", "SystemExit", "RecursionError"];

/** Moving everything to one device would mend a mix of devices, and show nothing. */
function mixesDevices(op: Op): boolean {
  const sized = op.inputs.filter(({ shape }) => shape.length > 0);
  return new Set(sized.map(({ device }) => device)).size > 1;
}

export async function checkRaised(lane: Lane, op: Op, call: Call): Promise<Check> {
  const { id } = lane.info;
  const untried = unchecked("did not finish");
  if (!op.raised || !id.startsWith(TORCH_PREFIX) || recordedOn(op, id)) return untried;
  const { type, message } = op.raised;
  const isOfTheCall = !NOT_FROM_THE_OP.includes(type) && isErrorOfTheCall(op, message);
  if (!isOfTheCall || mixesDevices(op)) return untried;
  try {
    await lane.run(call);
    const note = `On ${homeOf(op)} it raised ${type}: ${message.trim().split("\n")[0]}`;
    return { ...untried, raises: "recorded", note };
  } catch (error) {
    const note = (error as Error).message;
    return { ...untried, raises: error instanceof RaisedOnLane ? "both" : undefined, note };
  }
}
