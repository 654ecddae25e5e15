import * as vscode from "vscode";
import { reportingFailure } from "../failures";
import { copyIssueReport, exportBundle } from "./export";
import { bundleEditor, openBundle, runBundleSnippet } from "./open";
import { compareRuns, reduceRun, replayBundle } from "./reruns";
import type { BundleServices } from "./services";
import { TextTabs } from "./text-tabs";

export function registerBundles(context: vscode.ExtensionContext, services: BundleServices): void {
  const tabs = new TextTabs();
  const commands: Record<string, (uris: vscode.Uri[]) => Promise<unknown>> = {
    exportBundle: (uris) => exportBundle(services, uris.at(0)),
    copyIssueReport: () => copyIssueReport(services),
    openBundle: (uris) => openBundle(services, uris.at(0)),
    replayBundle: (uris) => replayBundle(services, tabs, uris.at(0)),
    compareRuns: (uris) => compareRuns(services, tabs, uris),
    reduceRun: () => reduceRun(services),
    runBundleSnippet: () => runBundleSnippet(services),
  };
  for (const [name, command] of Object.entries(commands)) {
    // The Explorer passes the file that was clicked and all that are selected; other menus, more.
    const handler = (...given: unknown[]) => {
      const uris = given.flat().filter((each) => each instanceof vscode.Uri);
      const distinct = new Map(uris.map((uri) => [uri.toString(), uri]));
      return reportingFailure(() => command([...distinct.values()]));
    };
    context.subscriptions.push(vscode.commands.registerCommand(`tensorSleuth.${name}`, handler));
  }
  context.subscriptions.push(
    tabs,
    vscode.window.registerCustomEditorProvider("tensorSleuth.bundle", bundleEditor(services), {
      webviewOptions: { retainContextWhenHidden: true },
    }),
  );
}
