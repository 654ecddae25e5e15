import * as vscode from "vscode";
import { BundleCommands } from "./bundle-commands";
import { CurrentRun } from "./current-run";
import { EngineAccess } from "./engine-access";
import { reportingFailure } from "./failures";
import { FindingMarks } from "./marks/finding-marks";
import { RunFiles } from "./marks/run-files";
import { TensorHints } from "./marks/tensor-hints";
import { PanelView } from "./panel-view";
import { RunCommands } from "./run-commands";
import { SourceNavigation } from "./source-navigation";
import { TraceStorage } from "./trace-storage";

let shutDown: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const engine = new EngineAccess();
  const storage = new TraceStorage(context.globalStorageUri.fsPath);
  const output = vscode.window.createOutputChannel("Tensor Sleuth");
  const current = new CurrentRun(storage);
  const navigation = new SourceNavigation(engine, current);
  const panel = new PanelView(context.extensionUri, { engine, current, navigation });
  const runs = new RunCommands({ engine, storage, current, panel, output });
  const bundles = new BundleCommands({ engine, storage, current, panel, output, runs });
  const files = new RunFiles(current);
  const marks = new FindingMarks(engine, files);
  const hints = new TensorHints({ engine, current, files, panel });

  const commands: Record<string, (uri?: vscode.Uri) => Promise<unknown>> = {
    runSnippet: (uri) => runs.runSnippet(uri),
    runSelection: () => runs.runSelection(),
    cancel: () => runs.cancel(),
    exportBundle: (uri) => bundles.export(uri),
    openBundle: (uri) => bundles.open(uri),
    showOutput: async () => output.show(true),
  };
  for (const [name, command] of Object.entries(commands)) {
    // Menus and key bindings pass arguments of their own.
    const handler = (argument: unknown) =>
      reportingFailure(() => command(argument instanceof vscode.Uri ? argument : undefined));
    context.subscriptions.push(vscode.commands.registerCommand(`tensorSleuth.${name}`, handler));
  }
  context.subscriptions.push(output, current, navigation, panel, files, marks, hints);

  shutDown = async () => {
    await engine.dispose();
    await storage.removeAll();
  };
}

export async function deactivate(): Promise<void> {
  await shutDown?.();
}
