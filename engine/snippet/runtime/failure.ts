import { inspect, types } from "node:util";
import { ask } from "./engine";
import { placeOfFrame } from "./frames";

const FRAME = /^\s+at /;

function isShown(frame: string): boolean {
  const isNodes = /[ (]node:|<anonymous>\)?$|\(index \d+\)$/.test(frame);
  return !isNodes && !frame.includes(__filename);
}

/** Columns are those of the compiled text, so they are left out. */
function withoutColumn(frame: string): string {
  return frame.replace(/(:\d+):\d+(\)?)$/, "$1$2");
}

function describe(thrown: unknown): { type: string; message: string; frames: string[] } {
  if (!types.isNativeError(thrown) && !(thrown instanceof Error)) {
    const message = typeof thrown === "string" ? thrown : inspect(thrown);
    return { type: "Uncaught", message, frames: [] };
  }
  const frames = String(thrown.stack)
    .split("\n")
    .filter((line) => FRAME.test(line));
  const type = thrown.name === "Error" ? thrown.constructor.name : thrown.name;
  return { type: String(type || "Error"), message: String(thrown.message), frames };
}

/** Records what ended the script, prints it without our frames, and exits. */
export function fail(thrown: unknown): never {
  const { type, message, frames } = describe(thrown);
  const place = frames.map(placeOfFrame).find(Boolean) ?? { file: null, line: null };
  const stack = frames.filter(isShown).map(withoutColumn);
  process.stderr.write([`${type}: ${message}`, ...stack, ""].join("\n"));
  ask("exception", { type, message, ...place });
  process.exit(1);
}
