import * as vscode from "vscode";

const SCHEME = "tensor-sleuth-text";

/** Shows reports as plain text in read-only editor tabs. */
export class TextTabs implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private count = 0;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: ({ query }) =>
        this.texts.get(query) ?? "This report is gone. Run its command again.",
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => {
      if (uri.scheme === SCHEME) this.texts.delete(uri.query);
    }),
  );

  async show(title: string, text: string): Promise<void> {
    const query = `${Date.now()}-${this.count++}`;
    this.texts.set(query, text);
    const path = `/${title.replace(/[\\/]/g, " ")}.txt`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query });
    await vscode.window.showTextDocument(uri, { preview: false });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }
}
