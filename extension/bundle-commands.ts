import os from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import type { RunSummary } from "../engine/protocol";
import type { Run } from "./current-run";
import { asNotificationText } from "./failures";
import type { PanelView } from "./panel-view";
import type { RunCommands } from "./run-commands";
import type { RunServices } from "./run-script";

const SUFFIX = ".repro.zip";
// A filter matches only the last extension.
const FILTERS = { "Repro bundles": ["zip"] };

export class BundleCommands {
  constructor(private readonly services: RunServices & { panel: PanelView; runs: RunCommands }) {}

  /** Returns where the bundle was written. */
  async export(target: vscode.Uri | undefined): Promise<vscode.Uri | undefined> {
    const { current, storage } = this.services;
    const { run } = current;
    if (!run || run.failure !== null) {
      throw new Error("There is no run to export. Run a snippet first.");
    }
    if (run.summary?.phase !== "done") {
      throw new Error("The run has not ended. Wait for it or cancel it, then export.");
    }
    return storage.keepDuring(run.trace, this.write(run, target));
  }

  async open(given: vscode.Uri | undefined): Promise<RunSummary | undefined> {
    const { engine, storage, current, panel, runs, output } = this.services;
    const uri = given ?? (await askForBundle());
    if (!uri) return undefined;
    const bundle = pathOnDisk(uri);
    const name = path.basename(bundle);
    const trace = storage.newTrace();
    try {
      // The run on show stays until the bundle has proved readable.
      const { summary, report } = await withProgress(`Opening ${name}`, async () => ({
        summary: await engine.client.request("openBundle", { trace, path: bundle }),
        report: await engine.client.request("report", { trace }),
      }));
      await runs.cancel();
      current.replace({ trace, file: summary.file, origin: { kind: "bundle", name }, summary });
      output.replace(report.stdout + report.stderr);
      panel.reveal();
      return summary;
    } catch (error) {
      await storage.release(trace);
      throw error;
    }
  }

  private async write(run: Run, given: vscode.Uri | undefined): Promise<vscode.Uri | undefined> {
    const target = given ?? (await askForTarget(run));
    if (!target) return undefined;
    const bundle = pathOnDisk(target);
    const name = path.basename(bundle);
    const { byteLength } = await withProgress(`Exporting ${name}`, () =>
      this.services.engine.client.request("exportBundle", { trace: run.trace, path: bundle }),
    );
    const message = `Exported ${name} (${sizeText(byteLength)}), with the script, its output and its tensors.`;
    void vscode.window.showInformationMessage(asNotificationText(message));
    return target;
  }
}

async function askForBundle(): Promise<vscode.Uri | undefined> {
  const chosen = await vscode.window.showOpenDialog({
    title: "Open Repro Bundle",
    filters: FILTERS,
  });
  return chosen?.[0];
}

async function askForTarget({ file, summary }: Run): Promise<vscode.Uri | undefined> {
  const folder = summary?.folder ?? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const suggested = path.join(folder ?? os.homedir(), path.parse(file).name + SUFFIX);
  return vscode.window.showSaveDialog({
    title: "Export Repro Bundle",
    defaultUri: vscode.Uri.file(suggested),
    filters: FILTERS,
  });
}

function pathOnDisk(uri: vscode.Uri): string {
  if (uri.scheme === "file") return uri.fsPath;
  throw new Error(
    "A repro bundle must be a file on the workspace's machine. Choose a place there.",
  );
}

function withProgress<T>(title: string, work: () => Promise<T>): Thenable<T> {
  const location = vscode.ProgressLocation.Notification;
  return vscode.window.withProgress({ location, title: asNotificationText(title) }, work);
}

function sizeText(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
