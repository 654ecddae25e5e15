/** What the script's text adds to a trace, which knows only lines: its statements and loops. */
import type { Language } from "../../protocol";
import { type Token, tokensOf } from "../source/tokens";

const LONGEST_SOURCE_LINE = 300;
const LOOP_WORDS = new Set(["for", "while", "do"]);
const BRANCH_WORDS = new Set(["if", "elif", "else", "case", "except"]);

export interface Nesting {
  /** The first lines of the loops around a statement, outermost first. */
  loops: readonly number[];
  /** How many loops and branches are around it. */
  blockCount: number;
}

export class ScriptLayout {
  private readonly lines: string[];
  private readonly statementStarts = new Map<number, number>();
  /** The first words of the loops and branches around each statement, outermost first. */
  private readonly blocks = new Map<number, readonly Token[]>();

  constructor(
    private readonly file: string,
    text: string,
    language: Language,
  ) {
    this.lines = text.split(/\r\n|\r|\n/);
    const tokens = tokensOf(this.lines.join("\n"), language).filter(
      ({ kind }) => kind !== "comment",
    );
    let around: Token[] = [];
    tokens.forEach((token, at) => {
      const before: Token | undefined = tokens[at - 1];
      if (before?.lastLine === token.line) return;
      const continued = before && continuedLine(before, token, language);
      if (continued) {
        this.statementStarts.set(token.line, this.statementAt(file, continued));
        return;
      }
      around = around.filter(({ column }) => column < token.column);
      const word =
        token.text === "}" && tokens[at + 1]?.line === token.line ? tokens[at + 1] : token;
      if (LOOP_WORDS.has(token.text) || BRANCH_WORDS.has(word.text)) around.push(token);
      this.blocks.set(token.line, around);
    });
  }

  /** Null for another file: the trace keeps only the script. */
  textAt(file: string | null, line: number | null): string | null {
    if (file !== this.file || line === null) return null;
    return this.lines[line - 1]?.trim().slice(0, LONGEST_SOURCE_LINE) ?? null;
  }

  /** The first line of the statement that a line is part of. */
  statementAt(file: string | null, line: number): number {
    return file === this.file ? (this.statementStarts.get(line) ?? line) : line;
  }

  /** Indentation tells, so that this works for both languages. */
  nestingOf(file: string | null, statement: number): Nesting {
    const blocks = (file === this.file && this.blocks.get(statement)) || [];
    const loops = blocks.filter(({ text }) => LOOP_WORDS.has(text)).map(({ line }) => line);
    return { loops, blockCount: blocks.length };
  }
}

/** An earlier line of the same statement, for the first token of a line. */
function continuedLine(before: Token, token: Token, language: Language): number | null {
  if (token.inside && (language === "python" || token.inside.text !== "{")) {
    return token.inside.line;
  }
  const closesOrChains = /^[.)\]]$/.test(token.text);
  const isUnfinished = before.kind === "continuation" || before.text === "=";
  return closesOrChains || isUnfinished ? before.line : null;
}
