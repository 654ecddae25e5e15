import os from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import type { Language, Script } from "../engine/protocol";
import { selectionAsScript } from "./selection-text";

export const LANGUAGES: Partial<Record<string, Language>> = {
  typescript: "typescript",
  javascript: "typescript",
  python: "python",
};

export interface EditorScript {
  document: vscode.TextDocument;
  documentText: string;
  script: Script;
}

export async function wholeDocument(uri: vscode.Uri | undefined): Promise<EditorScript> {
  const document = uri ? await vscode.workspace.openTextDocument(uri) : scriptEditor().document;
  const documentText = document.getText();
  return { document, documentText, script: scriptOf(document, documentText) };
}

export function selectedPart(): EditorScript {
  const { document, selection } = scriptEditor();
  const text = document.getText(selection);
  if (text.trim() === "") {
    throw new Error("Select the lines to run, or use Run Snippet to run the whole file.");
  }
  const { line, character } = selection.start;
  const before = document.lineAt(line).text.slice(0, character);
  const padded = selectionAsScript({ text, line, before }, languageOf(document));
  return { document, documentText: document.getText(), script: scriptOf(document, padded) };
}

/** The workspace folder that holds the document or, for an untitled one, the first. */
export function workspaceFolderOf(document: Pick<vscode.TextDocument, "uri">): string | undefined {
  const folder =
    document.uri.scheme === "untitled"
      ? vscode.workspace.workspaceFolders?.[0]
      : vscode.workspace.getWorkspaceFolder(document.uri);
  return folder?.uri.scheme === "file" ? folder.uri.fsPath : undefined;
}

export function workingFolderOf(document: vscode.TextDocument): string {
  return folderOf(document) ?? workspaceFolderOf(document) ?? os.homedir();
}

function scriptEditor(): vscode.TextEditor {
  // The output channel counts as the active editor while it has the focus.
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  const editor = [activeTextEditor, ...visibleTextEditors].find(
    (candidate) => candidate && candidate.document.uri.scheme !== "output",
  );
  if (!editor) throw new Error("Open a TypeScript, JavaScript or Python file, then run it.");
  return editor;
}

function scriptOf(document: vscode.TextDocument, text: string): Script {
  return {
    text,
    language: languageOf(document),
    name: nameOf(document),
    folder: folderOf(document),
  };
}

function folderOf({ uri }: vscode.TextDocument): string | null {
  return uri.scheme === "file" ? path.dirname(uri.fsPath) : null;
}

function nameOf(document: vscode.TextDocument): string {
  return path.posix.basename(document.uri.path);
}

function languageOf(document: vscode.TextDocument): Language {
  const language = LANGUAGES[document.languageId];
  if (language) return language;
  throw new Error(
    `${nameOf(document)} is not TypeScript, JavaScript or Python. ` +
      "Open a script, or set this one's language with Change Language Mode.",
  );
}
