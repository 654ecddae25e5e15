const NAME = /[\p{ID_Start}_]\p{ID_Continue}*/u.source;
/** Subscripts without calls in them, so that merely pointing at a name runs no function. */
const SUBSCRIPT = /\[[^[\]()]*\]/.source;
const PATH_ENDING = new RegExp(
  `(?<![\\p{ID_Continue}.])(?:${NAME}(?:${SUBSCRIPT})*\\.)*${NAME}$`,
  "u",
);
const KEYWORDS =
  /^(and|as|assert|def|del|elif|else|for|if|in|is|not|or|pass|return|while|with|yield)$/;

/** The name at a column, with what it is an attribute of: `self.layers[0].weight`. */
export function expressionAt(line: string, column: number): string | undefined {
  const restOfName = /^\p{ID_Continue}*/u.exec(line.slice(column))![0];
  const path = PATH_ENDING.exec(line.slice(0, column) + restOfName)?.[0];
  return path && !KEYWORDS.test(path) ? path : undefined;
}
