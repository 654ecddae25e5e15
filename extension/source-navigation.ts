import fs from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import type { CurrentRun, Run } from "./current-run";
import { LANGUAGES } from "./editor-script";
import type { EngineAccess } from "./engine-access";
import type { RunFiles } from "./marks/run-files";

const RECORDED_SCHEME = "tensor-sleuth";

/** A line as it ran, counted from 1, in a file as the trace names it. */
interface Place {
  file: string;
  line: number;
}

/** Joins the run on show to its source: the user's files, or a read-only copy from the trace. */
export class SourceNavigation implements vscode.Disposable {
  private readonly moved = new vscode.EventEmitter<Place>();
  private readonly subscriptions: vscode.Disposable;
  /** The rows that the panel has sent the cursor to, whose events must not go back to it. */
  private readonly placedRows = new Set<number>();
  private lastPlace = "";
  /** The user moved the cursor to a line of the run. */
  readonly onDidMoveCursor = this.moved.event;

  constructor(
    engine: EngineAccess,
    private readonly current: CurrentRun,
    private readonly files: RunFiles,
  ) {
    this.subscriptions = vscode.Disposable.from(
      this.moved,
      vscode.window.onDidChangeTextEditorSelection((event) => this.followCursor(event)),
      vscode.workspace.registerTextDocumentContentProvider(RECORDED_SCHEME, {
        provideTextDocumentContent(uri) {
          const { run } = current;
          if (!run || uri.toString() !== recordedUri(run).toString()) {
            throw new Error("This script's run is no longer on show. Open the run again.");
          }
          return engine.client.request("source", { trace: run.trace });
        },
      }),
    );
  }

  /** Opens the file if need be, and never on top of `panel`. */
  async reveal(file: string, line: number, panel?: vscode.WebviewPanel): Promise<void> {
    const { run } = this.current;
    if (!run) return;
    const document = file === run.file ? await scriptDocument(run) : await otherDocument(run, file);
    const editors = vscode.window.visibleTextEditors;
    const shown = editors.find((editor) => editor.document === document);
    const other = editors.find(({ viewColumn }) => viewColumn !== undefined);
    const aside = panel?.active ? (other?.viewColumn ?? vscode.ViewColumn.Beside) : undefined;
    // The focus stays in the panel, so that the arrow keys go on to the next op.
    await vscode.window.showTextDocument(document, {
      selection: this.claimLine(document, line).range,
      viewColumn: shown?.viewColumn ?? aside,
      preserveFocus: true,
    });
  }

  /** Only in an editor that is visible. It selects no text, as the user may be about to type. */
  moveCursor(file: string, line: number): void {
    const editor = vscode.window.visibleTextEditors.find(
      ({ document }) => this.nameOf(document) === file,
    );
    if (!editor || this.lineAt(editor) === line) return;
    const { lineNumber, firstNonWhitespaceCharacterIndex } = this.claimLine(editor.document, line);
    const start = new vscode.Position(lineNumber, firstNonWhitespaceCharacterIndex);
    editor.selection = new vscode.Selection(start, start);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** Where a line of the run is now, noted as a place that the panel chose. */
  private claimLine(document: vscode.TextDocument, line: number): vscode.TextLine {
    const now = this.files.of(document)?.lineMap.nearestRowOf(line) ?? line - 1;
    const row = Math.min(Math.max(now, 0), document.lineCount - 1);
    this.placedRows.add(row);
    this.lastPlace = "";
    return document.lineAt(row);
  }

  private followCursor({ textEditor, kind, selections }: vscode.TextEditorSelectionChangeEvent) {
    const { Command, Mouse } = vscode.TextEditorSelectionChangeKind;
    const wasPlaced = this.placedRows.delete(selections[0].active.line);
    // Go to Line counts as a command, and so does the panel's own move.
    if (kind === undefined || (kind === Command && wasPlaced)) return;
    const file = this.nameOf(textEditor.document);
    const line = file === null ? null : this.lineAt(textEditor);
    if (file === null || line === null) return;
    const place = `${this.current.run?.id}:${file}:${line}`;
    if (place !== this.lastPlace || kind === Mouse) this.moved.fire({ file, line });
    this.lastPlace = place;
  }

  /** What the trace would call a document. */
  private nameOf(document: vscode.TextDocument): string | null {
    const { run } = this.current;
    if (!run || !LANGUAGES[document.languageId]) return null;
    const scriptUris = [
      recordedUri(run),
      ...(run.origin.kind === "editor" ? [run.origin.uri] : []),
    ];
    if (scriptUris.some((uri) => uri.toString() === document.uri.toString())) return run.file;
    return this.files.of(document)?.name ?? null;
  }

  /** The line of the run that the cursor is on. Null where that is new or edited. */
  private lineAt({ document, selection }: vscode.TextEditor): number | null {
    const file = this.files.of(document);
    return file ? file.lineMap.lineOf(selection.active.line) : selection.active.line + 1;
  }
}

async function scriptDocument(run: Run): Promise<vscode.TextDocument> {
  if (run.origin.kind === "editor") {
    const { document, uri } = run.origin;
    if (document && !document.isClosed) return document;
    const onDisk = uri.scheme === "file" && fs.existsSync(uri.fsPath);
    if (onDisk) return vscode.workspace.openTextDocument(uri);
  }
  const recorded = await vscode.workspace.openTextDocument(recordedUri(run));
  const language = run.summary?.language ?? recorded.languageId;
  return vscode.languages.setTextDocumentLanguage(recorded, language);
}

async function otherDocument({ origin, summary }: Run, file: string): Promise<vscode.TextDocument> {
  // A bundle comes from elsewhere, so the paths in it mean nothing on this machine.
  if (origin.kind === "bundle") throw new Error(`The bundle holds only the script, not ${file}.`);
  if (origin.kind === "untitled") throw new Error(`This run kept only the script, not ${file}.`);
  const folder = summary?.folder ?? origin.workingFolder;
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
