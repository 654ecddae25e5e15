import * as vscode from "vscode";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Notifications turn `[text](target)` into a link, which may run a command. Ours are only text. */
export function asNotificationText(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** Shows a failure's own message, in place of VS Code's "command failed". */
export async function reportingFailure<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    void vscode.window.showErrorMessage(asNotificationText(messageOf(error)));
    return undefined;
  }
}
