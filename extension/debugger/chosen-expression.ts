import * as v from "valibot";
import * as vscode from "vscode";
import { type Capture, labelOf } from "./capture";
import { expressionAt } from "./expression-at";

type Choice = Pick<Capture, "expression" | "label">;

/** What the menus of the Variables and Watch views pass. */
const rowSchema = v.object({
  container: v.optional(v.object({ name: v.optional(v.string()) })),
  variable: v.object({ name: v.string(), evaluateName: v.optional(v.string()) }),
});

const choiceOf = (expression: string): Choice => ({ expression, label: labelOf(expression) });

/** What the command's argument points at. Undefined if the user was asked, and cancelled. */
export async function chosenExpression(argument: unknown): Promise<Choice | undefined> {
  if (typeof argument === "string") return choiceOf(argument);
  if (v.is(rowSchema, argument)) return choiceOfRow(argument);
  const pointedAt = expressionInEditor();
  // The editor's menu passes its document. From the palette, the cursor may be anywhere.
  if (argument instanceof vscode.Uri && pointedAt) return choiceOf(pointedAt);
  const typed = await vscode.window.showInputBox({
    title: "Inspect Tensor",
    prompt: "A Python expression, evaluated in the selected stack frame.",
    placeHolder: "model.weight.grad",
    value: pointedAt?.includes("\n") ? undefined : pointedAt,
  });
  return typed?.trim() ? choiceOf(typed) : undefined;
}

function choiceOfRow({ container, variable }: v.InferOutput<typeof rowSchema>): Choice {
  const { name, evaluateName } = variable;
  if (!evaluateName) {
    throw new Error(
      `The debugger has no expression for "${labelOf(name)}". Run Inspect Tensor from the Command Palette, and type one.`,
    );
  }
  if (container?.name !== "Globals" || evaluateName !== name) {
    // debugpy names a function's result `(return) f`, and keeps it under a name of its own.
    const label = labelOf(name.startsWith("(return) ") ? name : evaluateName);
    return { expression: evaluateName, label };
  }
  // A local variable may have the same name.
  return { expression: `globals()[${JSON.stringify(name)}]`, label: labelOf(name) };
}

function expressionInEditor(): string | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.languageId !== "python") return undefined;
  const { document, selection } = editor;
  const selected = document.getText(selection).trim();
  // A double click selects only `weight` of `self.weight`.
  const isWord = document.getWordRangeAtPosition(selection.start)?.isEqual(selection);
  if (selected && !isWord) return selected;
  return expressionAt(document.lineAt(selection.start).text, selection.start.character);
}
