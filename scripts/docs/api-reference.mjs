// The snippet API's reference, read from the declarations that the editor shows.
import { ts } from "ts-morph";

const oneLine = (text) => text.replace(/\s+/g, " ").trim();

function docOf(node) {
  const comment = node.jsDoc?.at(-1)?.getText() ?? "";
  return oneLine(comment.slice(3, -2).replace(/^\s*\* ?/gm, ""));
}

function compact(source) {
  return oneLine(source.replace(/\/\*\*[^]*?\*\//g, ""))
    .replace(/^(export )?(declare )?(function )?\$?/, "")
    .replace(/([(<[]) /g, "$1")
    .replace(/,? ([)\]])/g, "$1")
    .replace(/([:=]) \| /g, "$1 ")
    .replace(/;( }|$)/g, "$1");
}

function entry(node, source = node.getText(), note = "") {
  const text = compact(source);
  const signature = text.includes("`") ? `\`\` ${text} \`\`` : `\`${text}\``;
  return `- ${[signature + note, docOf(node)].filter(Boolean).join(" ")}`;
}

/** A reserved word such as `var` is declared as `$var`, and exported under its own name. */
const isRenamed = (node) => node.name?.getText().startsWith("$");
const nameOf = (node) => node.name?.getText().replace(/^\$/, "");

/** What a method and the function that it was made from have in common. */
function callOf(node, skipped) {
  const parameters = node.parameters.slice(skipped).map((each) => compact(each.getText()));
  return JSON.stringify([nameOf(node), parameters, docOf(node)]);
}

function withMembers(node, members) {
  const head = node.getSourceFile().text.slice(node.getStart(), node.members.pos - 1);
  return [entry(node, head), ...members.map((member) => `  ${entry(member)}`)].join("\n");
}

function statementEntry(node) {
  if (ts.isImportEqualsDeclaration(node)) {
    return `- \`${nameOf(node)}\` is \`${node.moduleReference.getText()}\`.`;
  }
  return node.members ? withMembers(node, node.members) : entry(node);
}

const isType = (node) => ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node);
const isExported = (node) =>
  isRenamed(node) || node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword);
const section = (title, entries) => (entries.length > 0 ? [title, entries.join("\n")] : []);

function namespaceSections(name, statements, entryOf = statementEntry) {
  const own = statements.filter((node) => isExported(node) && !ts.isModuleDeclaration(node));
  return [
    `## \`${name}\``,
    own
      .filter((node) => !isType(node))
      .map(entryOf)
      .join("\n"),
    ...section(`### Types in \`${name}\``, own.filter(isType).map(entryOf)),
    ...statements
      .filter(ts.isModuleDeclaration)
      .flatMap((node) => namespaceSections(`${name}.${nameOf(node)}`, node.body.statements)),
  ];
}

export function apiReference(declarations) {
  const { statements } = ts.createSourceFile(
    "api.d.ts",
    declarations,
    ts.ScriptTarget.Latest,
    true,
  );
  const exported = statements.filter(isExported);
  const tensor = exported.filter(
    (node) => ts.isInterfaceDeclaration(node) && nameOf(node) === "Tensor",
  );
  const members = tensor.flatMap((node) => [...node.members]);
  const methods = new Set(members.filter(ts.isMethodSignature).map((node) => callOf(node, 0)));
  const functions = new Set(
    exported.filter(ts.isFunctionDeclaration).map((node) => callOf(node, 1)),
  );

  const onlyMembers = members.filter(
    (node) => !ts.isMethodSignature(node) || !functions.has(callOf(node, 0)),
  );
  const entryOf = (node) =>
    ts.isFunctionDeclaration(node) && methods.has(callOf(node, 1))
      ? entry(node, node.getText(), "†")
      : statementEntry(node);
  const unexported = statements.filter(
    (node) => node.modifiers && !isExported(node) && !ts.isModuleDeclaration(node),
  );
  return [
    "## `Tensor`",
    ...tensor.map(docOf),
    "It has these members, and each function marked † below is a method too: `torch.add(a, b)` is `a.add(b)`.",
    onlyMembers.map((node) => entry(node)).join("\n"),
    ...namespaceSections(
      "torch",
      exported.filter((node) => !tensor.includes(node)),
      entryOf,
    ),
    ...section("## Named above, but not exported", unexported.map(statementEntry)),
  ].join("\n\n");
}
