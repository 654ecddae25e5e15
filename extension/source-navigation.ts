import fs from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import type { CurrentRun, Run } from "./current-run";
import { workingFolderOf } from "./editor-script";
import type { EngineAccess } from "./engine-access";

const RECORDED_SCHEME = "tensor-sleuth";

/** Goes to a line of the run on show: in the user's file, or in a read-only copy from the trace. */
export class SourceNavigation implements vscode.Disposable {
  private readonly provider: vscode.Disposable;

  constructor(
    engine: EngineAccess,
    private readonly current: CurrentRun,
  ) {
    this.provider = vscode.workspace.registerTextDocumentContentProvider(RECORDED_SCHEME, {
      provideTextDocumentContent(uri) {
        const { run } = current;
        if (!run || uri.toString() !== recordedUri(run).toString()) {
          throw new Error("This script's run is no longer open. Open its bundle again.");
        }
        return engine.client.request("source", { trace: run.trace });
      },
    });
  }

  async reveal(file: string, line: number): Promise<void> {
    const { run } = this.current;
    if (!run) return;
    const document = file === run.file ? await scriptDocument(run) : await otherDocument(run, file);
    const { range } = document.lineAt(Math.min(Math.max(line, 1), document.lineCount) - 1);
    const shown = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
    // The focus stays in the panel, so that the arrow keys go on to the next op.
    await vscode.window.showTextDocument(document, {
      selection: range,
      viewColumn: shown?.viewColumn,
      preserveFocus: true,
    });
  }

  dispose(): void {
    this.provider.dispose();
  }
}

async function scriptDocument(run: Run): Promise<vscode.TextDocument> {
  if (run.origin.kind === "editor") {
    const { document } = run.origin;
    if (!document.isClosed) return document;
    const onDisk = document.uri.scheme === "file" && fs.existsSync(document.uri.fsPath);
    if (onDisk) return vscode.workspace.openTextDocument(document.uri);
  }
  const recorded = await vscode.workspace.openTextDocument(recordedUri(run));
  const language = run.summary?.language ?? recorded.languageId;
  return vscode.languages.setTextDocumentLanguage(recorded, language);
}

async function otherDocument({ origin, summary }: Run, file: string): Promise<vscode.TextDocument> {
  // A bundle comes from elsewhere, so the paths in it mean nothing on this machine.
  if (origin.kind === "bundle") throw new Error(`The bundle holds only the script, not ${file}.`);
  const folder = summary?.folder ?? workingFolderOf(origin.document);
  return vscode.workspace.openTextDocument(path.resolve(folder, file));
}

function recordedUri({ trace, file }: Run): vscode.Uri {
  const name = path.basename(file);
  return vscode.Uri.from({
    scheme: RECORDED_SCHEME,
    path: `/${name}`,
    query: path.basename(trace),
  });
}
