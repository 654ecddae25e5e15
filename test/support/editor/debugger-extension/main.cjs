const vscode = require("vscode");

const python = process.env.TENSOR_SLEUTH_TEST_PYTHON;

/** A debugger of no language, which agrees to everything. */
function idleAdapter() {
  const replies = new vscode.EventEmitter();
  return new vscode.DebugAdapterInlineImplementation({
    onDidSendMessage: replies.event,
    handleMessage: ({ seq, command }) =>
      replies.fire({ type: "response", request_seq: seq, command, success: true, body: {} }),
    dispose: () => replies.dispose(),
  });
}

function start(configuration) {
  const folder = vscode.workspace.workspaceFolders[0];
  return vscode.debug.startDebugging(folder, { request: "launch", ...configuration });
}

exports.activate = ({ subscriptions }) => {
  subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("debugpy", {
      createDebugAdapterDescriptor: () =>
        new vscode.DebugAdapterExecutable(python, ["-m", "debugpy.adapter"]),
    }),
    vscode.debug.registerDebugAdapterDescriptorFactory("idle", {
      createDebugAdapterDescriptor: idleAdapter,
    }),
    vscode.commands.registerCommand("testDebugger.python", () =>
      start({
        type: "debugpy",
        name: "Python",
        python,
        program: vscode.window.activeTextEditor.document.fileName,
        console: "internalConsole",
        internalConsoleOptions: "neverOpen",
      }),
    ),
    vscode.commands.registerCommand("testDebugger.idle", () =>
      start({ type: "idle", name: "Idle", internalConsoleOptions: "neverOpen" }),
    ),
  );
};
