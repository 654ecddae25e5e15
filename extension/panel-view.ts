import * as vscode from "vscode";
import {
  type FromPanel,
  panelCommands,
  type PanelMethod,
  panelMethods,
  type PanelRequest,
  type Params,
  type ToPanel,
} from "../engine/protocol";
import type { CurrentRun } from "./current-run";
import type { EngineAccess } from "./engine-access";
import { messageOf, reportingFailure } from "./failures";
import { panelHtml } from "./panel-html";
import type { SourceNavigation } from "./source-navigation";

const VIEW_ID = "tensorSleuth.panel";

interface PanelServices {
  engine: EngineAccess;
  current: CurrentRun;
  navigation: SourceNavigation;
}

/** The side bar's view. It passes the panel's requests on to the engine. */
export class PanelView implements vscode.WebviewViewProvider, vscode.Disposable {
  private view: vscode.WebviewView | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly services: PanelServices,
  ) {
    const webviewOptions = { retainContextWhenHidden: true };
    this.subscriptions = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW_ID, this, { webviewOptions }),
      services.current.onDidChange(() => this.postState()),
    );
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const assets = vscode.Uri.joinPath(this.extensionUri, "dist");
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [assets] };
    view.webview.html = panelHtml(view.webview, assets);
    view.webview.onDidReceiveMessage((message) => reportingFailure(() => this.receive(message)));
    view.onDidChangeVisibility(() => this.postState());
    view.onDidDispose(() => {
      if (this.view === view) this.view = undefined;
    });
  }

  /** Leaves the focus where it is. */
  reveal(): void {
    void vscode.commands.executeCommand(`${VIEW_ID}.focus`, { preserveFocus: true });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async receive(message: FromPanel): Promise<void> {
    switch (message.type) {
      case "ready":
        return this.postState();
      case "request":
        return this.post(await this.answer(message));
      case "reveal":
        return this.services.navigation.reveal(message.file, message.line);
      case "command":
        if (!panelCommands.includes(message.command)) return;
        await vscode.commands.executeCommand(`tensorSleuth.${message.command}`);
    }
  }

  private async answer({ id, run, method, params }: PanelRequest): Promise<ToPanel> {
    const { engine, current } = this.services;
    try {
      if (!panelMethods.includes(method)) throw new Error(`The panel may not ask for ${method}.`);
      if (current.run?.id !== run) throw new Error("A newer run has replaced this one.");
      const inTrace = { ...params, trace: current.run.trace } as Params<PanelMethod>;
      return { type: "result", id, result: await engine.client.request(method, inTrace) };
    } catch (error) {
      return { type: "failure", id, message: messageOf(error) };
    }
  }

  private postState(): void {
    this.post({ type: "state", state: this.services.current.panelState });
  }

  private post(message: ToPanel): void {
    void this.view?.webview.postMessage(message);
  }
}
