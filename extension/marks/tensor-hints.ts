import * as vscode from "vscode";
import type { Assignment, TensorDetail } from "../../engine/protocol";
import type { CurrentRun, Run } from "../current-run";
import { LANGUAGES } from "../editor-script";
import type { EngineAccess } from "../engine-access";
import { reportingFailure } from "../failures";
import type { PanelView } from "../panel-view";
import { readSettings } from "../settings";
import type { RunFile, RunFiles } from "./run-files";

const SHOW_TENSOR = "tensorSleuth.showTensor";
const FIGURES_PER_LINE = 4;
/** The other figures are counts, and a count of 0 is left out. */
const RANGE_FIGURES = new Set(["min", "max", "mean", "std"]);

interface HintServices {
  engine: EngineAccess;
  current: CurrentRun;
  files: RunFiles;
  panel: PanelView;
}

/** An assignment, with where its variable is now. */
interface Placed {
  run: Run;
  assignment: Assignment;
  range: vscode.Range;
}

function typeText({ dtype, shape, device }: Assignment): string {
  return `${dtype}[${shape.join(", ")}] ${device}`;
}

function statisticsLines({ statistics }: TensorDetail): string[] {
  const shown = statistics.filter(({ label, text }) => text !== "0" || RANGE_FIGURES.has(label));
  const figures = shown.map(({ label, text }) => `${label} ${text}`);
  const lines: string[] = [];
  while (figures.length > 0) lines.push(figures.splice(0, FIGURES_PER_LINE).join("   "));
  return lines;
}

class TensorHint extends vscode.InlayHint {
  constructor(readonly placed: Placed) {
    const { assignment, range } = placed;
    const label = typeText(assignment) + (assignment.varies ? " (varies)" : "");
    super(range.end, label, vscode.InlayHintKind.Type);
    this.paddingLeft = true;
  }
}

/** What each assignment held in the last run: as an inlay hint, and with statistics on hover. */
export class TensorHints
  implements vscode.InlayHintsProvider<TensorHint>, vscode.HoverProvider, vscode.Disposable
{
  private readonly assignments = new WeakMap<RunFile, Promise<Assignment[]>>();
  private readonly subscriptions: vscode.Disposable;
  readonly onDidChangeInlayHints: vscode.Event<void>;

  constructor(private readonly services: HintServices) {
    const { files, current, panel } = services;
    this.onDidChangeInlayHints = files.onDidChange;
    this.subscriptions = vscode.Disposable.from(
      vscode.languages.registerInlayHintsProvider(Object.keys(LANGUAGES), this),
      vscode.languages.registerHoverProvider(Object.keys(LANGUAGES), this),
      vscode.commands.registerCommand(SHOW_TENSOR, (run: number, op: number, value: number) =>
        reportingFailure(async () => {
          current.focusTensor(run, op, value);
          panel.reveal();
        }),
      ),
    );
  }

  async provideInlayHints(document: vscode.TextDocument, shown: vscode.Range) {
    if (!readSettings(document.uri).inlayHints) return [];
    const placed = await this.placedIn(document);
    return placed.filter(({ range }) => shown.contains(range.end)).map((at) => new TensorHint(at));
  }

  async resolveInlayHint(hint: TensorHint) {
    hint.tooltip = await this.describe(hint.placed);
    return hint;
  }

  async provideHover(document: vscode.TextDocument, position: vscode.Position) {
    const placed = (await this.placedIn(document)).find(({ range }) => range.contains(position));
    return placed && new vscode.Hover(await this.describe(placed), placed.range);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async placedIn(document: vscode.TextDocument): Promise<Placed[]> {
    const { engine, files } = this.services;
    const { run } = files;
    const file = files.of(document);
    if (!run || !file) return [];
    const request = { trace: run.trace, file: file.name, text: file.ranText };
    // A newer run may remove the trace meanwhile.
    const asked =
      this.assignments.get(file) ?? engine.client.request("assignments", request).catch(() => []);
    this.assignments.set(file, asked);
    const assignments = await asked;
    const map = file.lineMap;
    return assignments.flatMap((assignment) => {
      const { name, line, endColumn, firstLine, lastLine } = assignment;
      const row = map.rowOf(line);
      if (row === null || !map.isIntact(firstLine, lastLine)) return [];
      const range = new vscode.Range(row, Math.max(0, endColumn - name.length), row, endColumn);
      return { run, assignment, range };
    });
  }

  private async describe({ run, assignment }: Placed): Promise<vscode.MarkdownString> {
    const { name, op, value, varies } = assignment;
    const tensor = await this.services.engine.client.request("tensor", { trace: run.trace, value });
    const figures = statisticsLines(tensor);
    const markdown = new vscode.MarkdownString();
    markdown.isTrusted = { enabledCommands: [SHOW_TENSOR] };
    // All that comes from the script is in the code block, where Markdown means nothing.
    markdown.appendCodeblock([`${name}: ${typeText(assignment)}`, ...figures].join("\n"), "text");
    const target = encodeURIComponent(JSON.stringify([run.id, op, value]));
    markdown.appendMarkdown(`[Show in Tensor Sleuth](command:${SHOW_TENSOR}?${target})`);
    markdown.appendText(" · as this line last ran");
    if (varies) markdown.appendText("; before that it gave another dtype, shape or device");
    return markdown;
  }
}
