import { expect, test } from "vitest";
import { ignoreComment } from "../../engine/inspect/source/ignore-comment";
import type { Finding, Language } from "../../engine/protocol";
import { isSilenced } from "../../engine/rules/findings/silencing";

const NEW = "tensor-sleuth: ignore overflow";
const OLD = "tensor-sleuth: ignore underflow";

test.each<[Language, number, string, string]>([
  ["python", 1, "y = x * x \r\nz = y", `y = x * x  # ${NEW} \r\nz = y`],
  ["python", 1, "y = x * x  # square", `y = x * x  # square  # ${NEW}`],
  ["python", 1, `y = x  # ${OLD} (known)`, `y = x  # ${OLD}, overflow (known)`],
  ["python", 2, `# ${OLD}\ny = x`, `# ${OLD}, overflow\ny = x`],
  ["python", 2, `a = b  # ${OLD}\ny = x`, `a = b  # ${OLD}\ny = x  # ${NEW}`],
  ["python", 1, `f(x, "# ${OLD}")`, `f(x, "# ${OLD}")  # ${NEW}`],
  ["python", 2, "y = f(\n  x * x,\n)", `y = f(\n  x * x,  # ${NEW}\n)`],
  ["python", 2, "if a:\n  y = x * \\\n x", `if a:\n  # ${NEW}\n  y = x * \\\n x`],
  ["python", 2, "y = x * \\\n x", `y = x * \\\n x  # ${NEW}`],
  ["python", 1, 'f(x * x, """a\nb""")', `# ${NEW}\nf(x * x, """a\nb""")`],
  ["python", 1, "y = x  # it's \\\nz = y", `y = x  # it's \\  # ${NEW}\nz = y`],
  ["typescript", 1, `f(x); /* ${OLD} */`, `f(x); /* ${OLD}, overflow */`],
  ["typescript", 1, "f(x, `a ${`b`}\n`);", `// ${NEW}\nf(x, \`a \${\`b\`}\n\`);`],
  ["typescript", 1, "f(x); /* a\nb */", `// ${NEW}\nf(x); /* a\nb */`],
  ["typescript", 2, "g(/`/);\nf(x);\ng();", `g(/\`/);\nf(x); // ${NEW}\ng();`],
])("%s line %i of %j takes the comment, which the engine heeds", (language, line, text, wanted) => {
  const insertion = ignoreComment({ text, language, line, rule: "overflow" })!;
  const lines = text.split("\n");
  const own = lines[insertion.line - 1];
  const edited = own.slice(0, insertion.column) + insertion.text + own.slice(insertion.column);
  expect(lines.with(insertion.line - 1, edited).join("\n")).toBe(wanted);

  const movedTo = line + wanted.split("\n").length - lines.length;
  const finding = { rule: "overflow", file: "a", line: movedTo } as Finding;
  const script = { text: wanted, language, name: "a", folder: null };
  expect(isSilenced(finding, { script })).toBe(true);
});

test.each<[Language, string]>([
  ["python", "y = a + \\\n x * x + \\\n b"],
  ["python", 'print(f"""\n{x * x}\n""")'],
  ["typescript", "log(`\n${x.mul(x)}\n`);"],
])("%s has no safe place for a comment on line 2 of %j", (language, text) => {
  expect(ignoreComment({ text, language, line: 2, rule: "overflow" })).toBeNull();
});
