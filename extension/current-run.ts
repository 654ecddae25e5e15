import * as vscode from "vscode";
import type { PanelSelection, PanelState, RunSummary, TensorFocus } from "../engine/protocol";
import type { TraceStorage } from "./trace-storage";

export interface EditorOrigin {
  kind: "editor";
  uri: vscode.Uri;
  /** Absent for a run that was opened again. */
  document?: vscode.TextDocument;
  workingFolder: string;
  /** The whole document when the run was asked for, even if only a selection ran. */
  documentText: string;
  startedAt: number;
}

export type Origin =
  | EditorOrigin
  | { kind: "bundle"; name: string }
  /** A run that was opened again, whose script was never a file. */
  | { kind: "untitled" };

export interface Run {
  readonly id: number;
  readonly trace: string;
  readonly file: string;
  readonly origin: Origin;
  readonly isReopened?: boolean;
  /** Null until the engine first answers. */
  summary: RunSummary | null;
  /** Why the engine could not do the run. */
  failure: string | null;
  focus?: TensorFocus;
  selection?: PanelSelection;
}

/** The run that the panel shows and the commands act on. */
export class CurrentRun implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private shown: Run | undefined;
  readonly onDidChange = this.changed.event;

  constructor(private readonly storage: TraceStorage) {}

  get run(): Run | undefined {
    return this.shown;
  }

  get panelState(): PanelState {
    if (!this.shown) return { kind: "empty" };
    const { id, file, origin, summary, failure, focus, selection } = this.shown;
    if (failure !== null) return { kind: "failed", file, message: failure };
    if (!summary) return { kind: "starting", file };
    const bundle = origin.kind === "bundle" ? origin.name : null;
    return { kind: "run", run: { id, summary, bundle, focus, selection } };
  }

  /** Shows a new run, whose trace must be held, and releases that of the one before. */
  replace(run: Omit<Run, "id" | "failure">): Run {
    const superseded = this.shown;
    this.shown = { ...run, id: (superseded?.id ?? 0) + 1, failure: null };
    this.announce();
    if (superseded) void this.storage.release(superseded.trace);
    return this.shown;
  }

  update(run: Run, change: Pick<Run, "summary"> | Pick<Run, "failure">): void {
    // An answer about progress may arrive after the run's own.
    if (run.summary?.phase === "done" || run.failure !== null) return;
    Object.assign(run, change);
    if (run === this.shown) this.announce();
  }

  /** A finished run gains verdicts when an op is checked on demand. */
  revise(run: Run, summary: RunSummary): void {
    run.summary = summary;
    if (run === this.shown) this.announce();
  }

  focusTensor(runId: number, op: number, value: number): void {
    const { shown } = this;
    if (shown?.id !== runId) throw new Error("A newer run has replaced that tensor's.");
    shown.focus = { op, value, serial: (shown.focus?.serial ?? 0) + 1 };
    shown.selection = undefined;
    this.changed.fire();
  }

  noteSelection(runId: number, selection: PanelSelection): void {
    if (this.shown?.id === runId) this.shown.selection = selection;
  }

  dispose(): void {
    this.changed.dispose();
  }

  private announce(): void {
    const finished = this.shown?.summary?.phase === "done";
    void vscode.commands.executeCommand("setContext", "tensorSleuth.finished", finished);
    const isBundle = this.shown?.origin.kind === "bundle";
    void vscode.commands.executeCommand("setContext", "tensorSleuth.bundle", isBundle);
    this.changed.fire();
  }
}
