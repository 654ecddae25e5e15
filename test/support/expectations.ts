/**
 * A script under test/cases/rules says in comments what must be found in it, and nothing else may be:
 *
 *     y = x * x  # expect: overflow "168,100"
 *     i = x.fmod(8)  # expect note: remainder-sign
 *
 * The severity is `warning` unless `error` or `note` is given. Each quoted text must be in the
 * finding's message, fix, chain or consequences. `# lanes: reference,cpu` chooses other lanes than
 * the reference alone. A script must end well unless it expects an error or says `# ends: raised`.
 */
const MARKER = /(?:#|\/\/) expect(?: (error|note))?: ([a-z-]+)((?: "[^"]*")*)/g;

export function lanesOf(text: string): string[] {
  return /(?:#|\/\/) lanes: (\S+)/.exec(text)?.[1].split(",") ?? ["reference"];
}

function expectationsIn(text: string) {
  return text.split("\n").flatMap((source, i) =>
    [...source.matchAll(MARKER)].map(([, severity = "warning", rule, quoted]) => ({
      key: `line ${i + 1}: ${severity} ${rule}`,
      severity,
      texts: [...quoted.matchAll(/"([^"]*)"/g)].map(([, part]) => part),
    })),
  );
}

function wordsOf({ message, fix, chain, consequences = [] }): string {
  const folded = consequences.map((each) => `${each.rule} ${each.message}`);
  return [message, fix, ...chain.map((link) => link.message), ...folded].join("\n");
}

/** Each way in which a report falls short of its script's comments. */
export function unmetExpectations(text: string, { findings, notices, status, error }): string[] {
  const expected = expectationsIn(text);
  const found = new Map<string, string>(
    findings.map((each) => [`line ${each.line}: ${each.severity} ${each.rule}`, wordsOf(each)]),
  );
  const problems = notices
    .map(({ message }) => message)
    .filter((each) => each.startsWith("The rule"));
  const fails = expected.some(({ severity }) => severity === "error") || /ends: raised/.test(text);
  if (fails === (status === "ok")) problems.push(`the script ended ${status}: ${error?.message}`);
  for (const { key, texts } of expected) {
    const words = found.get(key);
    if (words === undefined) problems.push(`missing ${key}`);
    for (const part of words === undefined ? [] : texts) {
      if (!words.includes(part)) problems.push(`${key} lacks "${part}" in: ${words}`);
    }
  }
  for (const [key, words] of found) {
    if (!expected.some((each) => each.key === key)) problems.push(`unexpected ${key}: ${words}`);
  }
  return problems;
}
