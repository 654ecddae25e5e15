import * as vscode from "vscode";
import { DEFAULT_BUDGET_BYTES } from "../engine/protocol";

const MEGABYTE = 2 ** 20;

export interface Settings {
  nodePath: string | undefined;
  pythonPath: string | undefined;
  timeoutSeconds: number | null;
  budgetBytes: number;
  standIn: boolean;
  cudaMultiprocessors: number | undefined;
  ignoredRules: string[];
  inlayHints: boolean;
}

export function readSettings(scope?: vscode.Uri): Settings {
  const section = vscode.workspace.getConfiguration("tensorSleuth", scope);
  const text = (name: string) => {
    const value = section.get(name);
    return typeof value === "string" && value.trim() !== "" ? value.trim() : undefined;
  };
  const positive = (name: string) => {
    const value = section.get(name);
    return typeof value === "number" && value > 0 ? value : null;
  };
  const megabytes = positive("traceBudgetMegabytes");
  const multiprocessors = positive("cudaMultiprocessors");
  const ignored = section.get("ignoredRules");
  return {
    nodePath: text("nodePath"),
    pythonPath: text("pythonPath"),
    timeoutSeconds: positive("timeoutSeconds"),
    budgetBytes: megabytes === null ? DEFAULT_BUDGET_BYTES : Math.ceil(megabytes * MEGABYTE),
    standIn: section.get("standIn") !== false,
    cudaMultiprocessors: multiprocessors === null ? undefined : Math.ceil(multiprocessors),
    ignoredRules: Array.isArray(ignored) ? ignored.filter((rule) => typeof rule === "string") : [],
    inlayHints: section.get("inlayHints") !== false,
  };
}
