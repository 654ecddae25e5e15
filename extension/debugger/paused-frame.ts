import path from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../failures";
import type { PausedFrame } from "./capture";

/** The Python Debugger extension's type, its former name, and the Jupyter extension's two. */
const PYTHON_DEBUG_TYPES = new Set([
  "debugpy",
  "python",
  "Python Kernel Debug Adapter",
  "Python Interactive Window Debug Adapter",
]);

interface StackFrame {
  id: number;
  name: string;
  line: number;
  source?: { path?: string };
}

interface SelectedFrame extends PausedFrame {
  /** As metadata, so that copies of one variable from several pauses can be told apart. */
  describePlace(): Promise<Record<string, string>>;
}

/** The frame that the Call Stack view has selected. Throws what to do if there is none. */
export async function selectedFrame(): Promise<SelectedFrame> {
  const item = vscode.debug.activeStackItem;
  const session = item?.session ?? vscode.debug.activeDebugSession;
  if (!session) {
    throw new Error(
      "No program is being debugged. Set a breakpoint in a Python file, start debugging, and inspect the tensor when it pauses.",
    );
  }
  if (!PYTHON_DEBUG_TYPES.has(session.type)) {
    throw new Error(
      `"${session.name}" is not a Python debug session. Start one, or select its frame in the Call Stack view.`,
    );
  }
  if (!(item instanceof vscode.DebugStackFrame && (await isPaused(item)))) {
    throw new Error(
      "The program is not paused. Pause it or wait for a breakpoint, and select a frame in the Call Stack view.",
    );
  }
  const send = async (command: string, request: object) => {
    try {
      return await session.customRequest(command, request);
    } catch (error) {
      const reason = messageOf(error).replace(/\.$/, "");
      throw new Error(`The debugger failed: ${reason}. Keep the program paused, and try again.`, {
        cause: error,
      });
    }
  };
  return {
    evaluate: (request) => send("evaluate", { ...request, frameId: item.frameId }),
    variables: (request) => send("variables", request),
    async describePlace(): Promise<Record<string, string>> {
      const stack: { stackFrames: StackFrame[] } = await send("stackTrace", {
        threadId: item.threadId,
      });
      const frame = stack.stackFrames.find(({ id }) => id === item.frameId);
      if (!frame) return {};
      // The program may run on another kind of system than the editor.
      const file = path.win32.basename(frame.source?.path ?? "");
      return { "paused at": `${file}:${frame.line}, in ${frame.name}` };
    },
  };
}

/** VS Code keeps a frame selected for a while after its thread has resumed. */
async function isPaused({ session, frameId }: vscode.DebugStackFrame): Promise<boolean> {
  try {
    await session.customRequest("evaluate", { expression: "None", frameId, context: "watch" });
    return true;
  } catch {
    return false;
  }
}
