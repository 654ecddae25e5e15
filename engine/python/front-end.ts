import path from "node:path";
import { assetPath } from "../assets";
import type { FrontEnd, RunContext } from "../run/front-end";
import { FIRST_REPEATS, segmentBytesFor } from "../trace/budget";
import { chooseInterpreter } from "./interpreter";
import { serveProbe } from "./probe-channel";
import { TraceFollower } from "./trace-follower";

/** The probe's `Settings`. Paths are absolute, because the script may change its folder. */
function probeSettings({ request, folder }: RunContext, channel: string): string {
  const { script, workingFolder } = request;
  return JSON.stringify({
    script_path: path.resolve(script.folder ?? workingFolder, script.name),
    source_file: path.resolve(folder.file("source")),
    events_file: path.resolve(folder.file("events")),
    bytes_folder: path.resolve(folder.file("bytes")),
    channel,
    budget_bytes: folder.budgetBytes,
    segment_bytes: segmentBytesFor(folder.budgetBytes),
    first_repeats: FIRST_REPEATS,
  });
}

/** Runs a script on the user's PyTorch under the probe, which writes the trace itself. */
export const recordPython: FrontEnd = async (context) => {
  const interpreter = await chooseInterpreter(context.request.python);
  const follower = new TraceFollower(context.folder);
  const channel = await serveProbe((request, answer) => follower.onRoll(request, answer));
  try {
    const probe = path.join(assetPath("tensor_sleuth_probe"), "__main__.py");
    const settings = probeSettings(context, channel.address);
    const script = context.spawn({
      executable: interpreter.path,
      arguments: ["-u", probe, settings, ...context.request.arguments],
    });
    try {
      await follower.follow(script.exited);
    } catch (error) {
      script.kill();
      throw error;
    }
    return { exit: await script.exited };
  } finally {
    channel.close();
  }
};
