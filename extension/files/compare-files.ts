import path from "node:path";
import * as vscode from "vscode";
import { fileFormats, formatOfName } from "../../engine/protocol";
import type { PanelServices } from "../panel-host";
import { checkOnDisk, namesOf, showFiles } from "./files-panel";

const ENDINGS = Object.keys(fileFormats);
const MAX_OFFERED = 2000;
/** Packages hold test arrays, and `.pth` files that are lists of paths. */
const LIBRARIES = "**/{node_modules,site-packages}/**";

type Choice = vscode.QuickPickItem & { uri?: vscode.Uri };

async function choicesBesides(taken: vscode.Uri | undefined): Promise<Choice[]> {
  const found = await vscode.workspace.findFiles(`**/*.{${ENDINGS}}`, LIBRARIES, MAX_OFFERED);
  const files = found
    .filter((uri) => uri.fsPath !== taken?.fsPath)
    .sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }))
    .map((uri) => {
      const folder = path.dirname(vscode.workspace.asRelativePath(uri));
      return { label: path.basename(uri.fsPath), description: folder === "." ? "" : folder, uri };
    });
  return [...files, { label: "$(folder-opened) Browse…", alwaysShow: true }];
}

async function pickFile(taken?: vscode.Uri): Promise<vscode.Uri | undefined> {
  const title = "Compare Tensor Files";
  const placeHolder = taken
    ? `Choose the file to compare ${path.basename(taken.fsPath)} with`
    : "Choose the first file";
  const options = { title, placeHolder, matchOnDescription: true };
  const choice = await vscode.window.showQuickPick(choicesBesides(taken), options);
  if (!choice || choice.uri) return choice?.uri;
  const filters = { "Tensor files": ENDINGS };
  return (await vscode.window.showOpenDialog({ title, filters }))?.[0];
}

function activeTensorFile(): vscode.Uri | undefined {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return input instanceof vscode.TabInputCustom && formatOfName(input.uri.path)
    ? input.uri
    : undefined;
}

/** The Explorer passes the file that was clicked, and all that are selected. */
export async function compareFiles(
  clicked: unknown,
  selected: unknown,
  services: PanelServices,
): Promise<void> {
  const passed: unknown[] = Array.isArray(selected) && selected.length > 0 ? selected : [clicked];
  const given = passed.filter((each) => each instanceof vscode.Uri);
  if (given.length > 2 || given.some((uri) => !formatOfName(uri.path))) {
    throw new Error("Select one or two .npy, .npz, .safetensors, .pt or .pth files to compare.");
  }
  const a = given.at(0) ?? activeTensorFile() ?? (await pickFile());
  const b = a && (given.at(1) ?? (await pickFile(a)));
  if (!a || !b) return;

  checkOnDisk([a, b]);
  const panel = vscode.window.createWebviewPanel(
    "tensorSleuth.fileComparison",
    namesOf([a, b]).join(" ↔ "),
    vscode.ViewColumn.Active,
    { retainContextWhenHidden: true },
  );
  await showFiles(panel, [a, b], services);
}
