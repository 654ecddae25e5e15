import path from "node:path";
import * as vscode from "vscode";
import { formatOfName } from "../../engine/protocol";
import { reportingFailure } from "../failures";
import { type PanelFiles, PanelHost, type PanelServices } from "../panel-host";
import { pythonCandidates } from "../python-candidates";

/** A large file is written in many steps, and only the last leaves it readable. */
const SETTLE_MS = 300;

export function checkOnDisk(uris: vscode.Uri[]): void {
  const elsewhere = uris.find(({ scheme }) => scheme !== "file");
  if (!elsewhere) return;
  const name = path.posix.basename(elsewhere.path);
  throw new Error(
    `${name} is not a file on the workspace's machine. Save a copy there to open it.`,
  );
}

/** With as many of their folders as it takes to tell them apart. */
export function namesOf(uris: vscode.Uri[]): string[] {
  const parts = uris.map((uri) => uri.path.split("/"));
  const deepest = Math.max(...parts.map(({ length }) => length));
  const tails = (depth: number) => parts.map((each) => each.slice(-depth).join("/"));
  for (let depth = 1; depth <= deepest; depth++) {
    if (new Set(tails(depth)).size === uris.length) return tails(depth);
  }
  return tails(1);
}

async function panelFiles(uris: vscode.Uri[]): Promise<PanelFiles> {
  const shown = { files: uris.map(({ fsPath }) => fsPath), names: namesOf(uris) };
  const uri = uris.find((each) => formatOfName(each.path) === "pytorch");
  if (!uri || !vscode.workspace.isTrusted) return shown;
  return { ...shown, python: await pythonCandidates({ uri }) };
}

/** A name may hold characters that a pattern would take for its own, so the folder is watched. */
function watch(uri: vscode.Uri, onChange: () => void): vscode.Disposable {
  const folder = new vscode.RelativePattern(vscode.Uri.joinPath(uri, ".."), "*");
  const watcher = vscode.workspace.createFileSystemWatcher(folder);
  for (const event of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete]) {
    event((changed) => changed.fsPath === uri.fsPath && onChange());
  }
  return watcher;
}

/** Shows one file or compares two, and starts afresh whenever the outcome could be different. */
export async function showFiles(
  panel: vscode.WebviewPanel,
  uris: vscode.Uri[],
  services: PanelServices,
): Promise<void> {
  checkOnDisk(uris);
  let isClosed = false;
  panel.onDidDispose(() => (isClosed = true));
  const shown = await panelFiles(uris);
  if (isClosed) return;

  const host = new PanelHost(panel.webview, services, shown);
  let timer: NodeJS.Timeout | undefined;
  const reload = () => {
    clearTimeout(timer);
    const show = async () => host.showFiles(await panelFiles(uris));
    timer = setTimeout(() => void reportingFailure(show), SETTLE_MS);
  };
  const needsPython = uris.some((uri) => formatOfName(uri.path) === "pytorch");
  const parts = vscode.Disposable.from(
    host,
    ...uris.map((uri) => watch(uri, reload)),
    vscode.workspace.onDidGrantWorkspaceTrust(() => needsPython && reload()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (needsPython && change.affectsConfiguration("tensorSleuth.pythonPath")) reload();
    }),
  );
  panel.onDidDispose(() => {
    clearTimeout(timer);
    parts.dispose();
  });
}
