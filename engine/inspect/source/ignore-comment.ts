/** Writes the comment that silences a rule on one line, where it cannot change what the code does. */
import type { Insertion, Params } from "../../protocol";
import { linesOf, type Token, tokensOf } from "./tokens";

const IGNORED_RULES = /tensor-sleuth:\s*ignore\s+[a-z-]+(?:\s*,\s*[a-z-]+)*/;

/** Whether a string, a block comment or a backslash carries on from this line to the next. */
function runsOn(tokens: Token[], line: number): boolean {
  return tokens.some((token) =>
    token.kind === "continuation"
      ? token.line === line
      : token.line <= line && line < token.lastLine,
  );
}

function addedToComment(tokens: Token[], line: number, rule: string): Insertion | null {
  for (const token of tokens) {
    if (token.kind !== "comment" || token.line !== line || token.lastLine !== line) continue;
    const list = IGNORED_RULES.exec(token.text);
    if (list)
      return { line, column: token.column + list.index + list[0].length, text: `, ${rule}` };
  }
  return null;
}

/** Null where neither the line's end nor the line above can take a comment. */
export function ignoreComment(request: Params<"ignoreComment">): Insertion | null {
  const { text, language, line, rule } = request;
  const own = linesOf(text).at(line - 1);
  if (own === undefined) return null;
  const tokens = tokensOf(text, language);
  const hasCodeAbove = tokens.some(
    (token) => token.kind !== "comment" && token.line < line && token.lastLine >= line - 1,
  );
  const merged =
    addedToComment(tokens, line, rule) ??
    (hasCodeAbove ? null : addedToComment(tokens, line - 1, rule));
  if (merged) return merged;

  const comment = `${language === "python" ? "#" : "//"} tensor-sleuth: ignore ${rule}`;
  if (!runsOn(tokens, line)) {
    const gap = language === "python" ? "  " : " ";
    return { line, column: own.trimEnd().length, text: gap + comment };
  }
  if (runsOn(tokens, line - 1)) return null;
  const indentation = own.slice(0, own.search(/\S|$/));
  return { line, column: 0, text: `${indentation}${comment}\n` };
}
