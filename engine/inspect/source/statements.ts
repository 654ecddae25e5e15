/** Finds the assignments and returns that have their lines to themselves, as a trace knows only lines. */
import type { Language } from "../../protocol";
import { type Token, tokensOf } from "./tokens";

export interface Target {
  /** Such as "x" or "self.weight". */
  name: string;
  line: number;
  /** Just after the name. */
  endColumn: number;
}

export interface Statement {
  kind: "assignment" | "update" | "return";
  firstLine: number;
  lastLine: number;
  targets: Target[];
  /** Whether the targets take the parts of a tuple or an array. */
  unpacks: boolean;
  /** The right-hand side, without what its brackets hold. */
  outline: Token[];
  /** All of the right-hand side. */
  value: Token[];
}

const DECLARATIONS = new Set(["export", "const", "let", "var"]);
const BLOCK_STARTS = new Set(["else", "try", "except", "finally", "default"]);
const NAME = /^[\p{ID_Start}_$][\p{ID_Continue}$]*(?:\.[\p{ID_Continue}$]+)*$/u;
const UPDATE = /^(?:\*\*|\/\/|[-+*/%@&|^])=$/;

export function textOf(tokens: readonly Token[]): string {
  return tokens.map(({ text }) => text).join("");
}

/** Whether a line break between two tokens in the same brackets ends a statement. */
function breaksBetween(before: Token, after: Token, language: Language): boolean {
  if (after.line === before.lastLine || after.inside === before) return false;
  if (language === "python") return before.kind !== "continuation";
  const canEnd = before.kind !== "mark" || /^[)\]};]$/.test(before.text);
  return canEnd && (after.kind !== "mark" || before.text === ";");
}

function startsStatement(tokens: Token[], at: number, language: Language): boolean {
  const token = tokens[at];
  const before: Token | undefined = tokens[at - 1];
  if (token.inside && (language === "python" || token.inside.text !== "{")) return false;
  if (token.inside === before) return token.line > before.line;
  return !before || breaksBetween(before, token, language);
}

/** Null if other code follows it on its last line. */
function statementFrom(tokens: Token[], start: number, language: Language): Token[] | null {
  const { inside } = tokens[start];
  let end = start + 1;
  for (; end < tokens.length; end++) {
    const [before, token] = [tokens[end - 1], tokens[end]];
    if (inside && token.inside === inside.inside) break;
    if (token.inside !== inside) continue;
    if (token.text === ";") break;
    const isClosing = /^[)\]}]$/.test(token.text);
    if (!isClosing && breaksBetween(before, token, language)) break;
  }
  const next = tokens.at(tokens.at(end)?.text === ";" ? end + 1 : end);
  if (next?.line === tokens[end - 1].lastLine) return null;
  return tokens.slice(start, end).filter(({ kind }) => kind !== "continuation");
}

function targetsOf(left: Token[]): Pick<Statement, "targets" | "unpacks"> | null {
  const start = left.findIndex(({ text }) => !DECLARATIONS.has(text) || left.length === 1);
  const annotation = left.findIndex(({ text }) => text === ":");
  const pattern = left.slice(start, annotation < 0 ? undefined : annotation);
  if (pattern.length === 0 || BLOCK_STARTS.has(pattern[0].text)) return null;
  const isBracketed = /^[([]$/.test(pattern[0].text);
  const parts: Token[][] = [[]];
  for (const token of isBracketed ? pattern.slice(1, -1) : pattern) {
    if (token.text === ",") parts.push([]);
    else parts[parts.length - 1].push(token);
  }
  const unpacks = isBracketed || parts.length > 1;
  if (unpacks && parts[parts.length - 1].length === 0) parts.pop();
  if (!parts.every((part) => isPath(part) && NAME.test(textOf(part)))) return null;
  const targets = parts.map((part) => {
    const { line, column, text } = part[part.length - 1];
    return { name: textOf(part), line, endColumn: column + text.length };
  });
  return { targets, unpacks };
}

/** Words with dots between them. */
export function isPath(tokens: Token[]): boolean {
  return tokens.every(({ kind, text }, i) => (i % 2 === 0 ? kind === "word" : text === "."));
}

function parse(tokens: Token[], language: Language): Statement | null {
  const outermost = tokens.filter(({ inside }) => inside === tokens[0].inside);
  const after = (mark: Token) => ({
    firstLine: tokens[0].line,
    lastLine: tokens[tokens.length - 1].lastLine,
    outline: outermost.slice(outermost.indexOf(mark) + 1),
    value: tokens.slice(tokens.indexOf(mark) + 1),
  });
  const returning = tokens[0].text === "return" ? tokens[0] : outermost.find(isArrow);
  if (returning) return { kind: "return", targets: [], unpacks: false, ...after(returning) };
  const sign = outermost.find(({ text }) => text === "=" || UPDATE.test(text));
  if (!sign || (sign.text !== "=" && language !== "python")) return null;
  const left = targetsOf(tokens.slice(0, tokens.indexOf(sign)));
  return left && { kind: sign.text === "=" ? "assignment" : "update", ...left, ...after(sign) };
}

function isArrow({ text }: Token): boolean {
  return text === "=>";
}

/** In the order in which they start, so one that is nested in another comes after it. */
export function statementsOf(text: string, language: Language): Statement[] {
  const tokens = tokensOf(text, language).filter(({ kind }) => kind !== "comment");
  return tokens.flatMap((_, at) => {
    const own = startsStatement(tokens, at, language) && statementFrom(tokens, at, language);
    return (own && parse(own, language)) || [];
  });
}
