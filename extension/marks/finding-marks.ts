import * as vscode from "vscode";
import {
  type ChainLink,
  elementSentence,
  type Finding,
  repeatsSentence,
  type Severity,
} from "../../engine/protocol";
import { LANGUAGES } from "../editor-script";
import type { EngineAccess } from "../engine-access";
import { readSettings } from "../settings";
import type { RunFiles } from "./run-files";

const SOURCE = "Tensor Sleuth";
const DISMISS = "tensorSleuth.dismissFinding";
const SEVERITIES: Record<Severity, vscode.DiagnosticSeverity> = {
  error: vscode.DiagnosticSeverity.Error,
  warning: vscode.DiagnosticSeverity.Warning,
  note: vscode.DiagnosticSeverity.Information,
};

interface Mark {
  finding: Finding;
  uri: vscode.Uri;
  diagnostic: vscode.Diagnostic;
}

function messageFor({ message, element, repeats, fix }: Finding): string {
  const details = [element && elementSentence(element), repeats && repeatsSentence(repeats)];
  return [message, ...details.filter(Boolean), `Fix: ${fix}`].join("\n");
}

/** Findings as squiggles and in Problems, each with a quick fix that silences it. */
export class FindingMarks implements vscode.CodeActionProvider, vscode.Disposable {
  private readonly collection = vscode.languages.createDiagnosticCollection("tensorSleuth");
  private readonly dismissed = new WeakSet<Finding>();
  private readonly subscriptions: vscode.Disposable;
  private marks: Mark[] = [];

  constructor(
    private readonly engine: EngineAccess,
    private readonly files: RunFiles,
  ) {
    this.subscriptions = vscode.Disposable.from(
      this.collection,
      files.onDidChange(() => this.publish()),
      vscode.languages.registerCodeActionsProvider(Object.keys(LANGUAGES), this, {
        providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
      }),
      vscode.commands.registerCommand(DISMISS, (finding: Finding) => {
        this.dismissed.add(finding);
        this.publish();
      }),
    );
  }

  async provideCodeActions(document: vscode.TextDocument, { start, end }: vscode.Range) {
    const here = this.marks.filter(({ finding, uri, diagnostic }) => {
      const row = diagnostic.range.start.line;
      const isInRange = row >= start.line && row <= end.line;
      return finding.line !== null && uri.toString() === document.uri.toString() && isInRange;
    });
    const actions = await Promise.all(here.map((mark) => this.silencing(document, mark)));
    return actions.filter((action) => action !== null);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async silencing(document: vscode.TextDocument, { finding, diagnostic }: Mark) {
    const { rule } = finding;
    const line = diagnostic.range.start.line + 1;
    const language = LANGUAGES[document.languageId] ?? "typescript";
    const request = { text: document.getText(), language, line, rule };
    const comment = await this.engine.client.request("ignoreComment", request);
    if (!comment) return null;
    const title = `Ignore ${rule} on this line`;
    const action = new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix);
    action.diagnostics = [diagnostic];
    action.edit = new vscode.WorkspaceEdit();
    const position = new vscode.Position(comment.line - 1, comment.column);
    action.edit.insert(document.uri, position, comment.text);
    // A comment above the line leaves the line unedited, so its mark would stay.
    if (comment.line < line || comment.column === 0) {
      action.command = { title, command: DISMISS, arguments: [finding] };
    }
    return action;
  }

  private publish(): void {
    const findings = this.files.run?.summary?.findings ?? [];
    this.marks = findings.flatMap((finding) => this.markOf(finding) ?? []);
    this.collection.clear();
    this.collection.set(this.marks.map(({ uri, diagnostic }) => [uri, [diagnostic]]));
  }

  private markOf(finding: Finding): Mark | null {
    const { rule, chain, consequences = [] } = finding;
    const place = [finding, ...chain].find(({ line }) => line !== null) ?? { file: null, line: 1 };
    const location = this.locate(place);
    if (!location || this.dismissed.has(finding)) return null;
    if (readSettings(location.uri).ignoredRules.includes(rule)) return null;
    const severity = SEVERITIES[finding.severity];
    const diagnostic = new vscode.Diagnostic(location.range, messageFor(finding), severity);
    diagnostic.source = SOURCE;
    diagnostic.code = rule;
    const followers = consequences.map((each) => ({
      ...each,
      message: `It also explains this ${each.rule}: ${each.message}`,
    }));
    diagnostic.relatedInformation = [...chain, ...followers].flatMap((link) => {
      const at = this.locate(link);
      return at ? new vscode.DiagnosticRelatedInformation(at, link.message) : [];
    });
    return { finding, uri: location.uri, diagnostic };
  }

  /** Null once the line has been edited. */
  private locate({ file, line }: Pick<ChainLink, "file" | "line">): vscode.Location | null {
    const source = this.files.named(file ?? this.files.run?.file ?? "");
    if (!source || line === null) return null;
    const map = source.lineMap;
    const row = map.rowOf(line);
    if (row === null) return null;
    const text = map.lines[row];
    const range = new vscode.Range(row, text.search(/\S|$/), row, text.length);
    return new vscode.Location(source.uri, range);
  }
}
