import * as vscode from "vscode";
import type { EngineAccess } from "../engine-access";
import { reportingFailure } from "../failures";
import { compareFiles } from "./compare-files";
import { showFiles } from "./files-panel";

export function registerTensorFiles(
  context: vscode.ExtensionContext,
  { engine }: { engine: EngineAccess },
): void {
  const services = { engine, extensionUri: context.extensionUri };
  const provider: vscode.CustomReadonlyEditorProvider = {
    openCustomDocument: (uri) => ({ uri, dispose() {} }),
    resolveCustomEditor: ({ uri }, panel) => showFiles(panel, [uri], services),
  };
  context.subscriptions.push(
    vscode.window.registerCustomEditorProvider("tensorSleuth.tensorFile", provider, {
      supportsMultipleEditorsPerDocument: true,
      webviewOptions: { retainContextWhenHidden: true },
    }),
    vscode.commands.registerCommand("tensorSleuth.compareTensorFiles", (clicked, selected) =>
      reportingFailure(() => compareFiles(clicked, selected, services)),
    ),
  );
}
