// Writes one symbol's declarations so that they read well on hover.
import { ts } from "ts-morph";

function docOf(declaration) {
  const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
  const doc = statement.jsDoc?.at(-1);
  return doc ? `${doc.getText()}\n` : "";
}

/** A snippet cannot call a private member, nor one under a symbol of Node's. */
function isHidden(node) {
  if (!ts.isClassElement(node) && !ts.isTypeElement(node)) return false;
  if (!node.name) return false;
  if (ts.isComputedPropertyName(node.name)) return !node.name.getText().startsWith("[Symbol.");
  const isPrivate = ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private;
  return ts.isPrivateIdentifier(node.name) || Boolean(isPrivate);
}

/** The new text of a node that names one of our declarations. */
function renamed(node, context) {
  if (ts.isImportTypeNode(node)) {
    const name = context.reference(node.qualifier ?? node.argument.literal);
    const typeArguments = listText(node.typeArguments, context);
    return name && `${node.isTypeOf ? "typeof " : ""}${name}${typeArguments}`;
  }
  const isName = ts.isEntityName(node) || ts.isPropertyAccessExpression(node);
  return isName && node.parent.name !== node ? context.reference(node) : undefined;
}

/** The node's source from `start` on, with its references renamed. */
function textOf(node, context, start = node.getStart()) {
  const replacement = renamed(node, context);
  if (replacement) return replacement;
  const source = node.getSourceFile().text;
  let text = "";
  let position = start;
  ts.forEachChild(node, (child) => {
    if (child.end <= start) return;
    if (isHidden(child)) text += source.slice(position, child.pos);
    else text += source.slice(position, child.getStart()) + textOf(child, context);
    position = child.end;
  });
  return text + source.slice(position, node.end);
}

function listText(types, context) {
  return types ? `<${types.map((type) => textOf(type, context)).join(", ")}>` : "";
}

/** The type that an alias stands for, and a context in which its type parameters are filled in. */
function unaliased(type, context) {
  const { checker } = context;
  const alias = checker.getTypeFromTypeNode(type).aliasSymbol?.declarations[0];
  if (!alias) return [type, context];
  const reference = (node) => {
    const parameters = alias.typeParameters ?? [];
    const i = parameters.indexOf(checker.getSymbolAtLocation(node)?.declarations?.[0]);
    if (i < 0) return context.reference(node);
    return `(${textOf(type.typeArguments?.[i] ?? parameters[i].default, context)})`;
  };
  return [alias.type, { ...context, reference }];
}

/** `...rest: [dim?: number]` is written as the parameters that it stands for. */
function parameterTexts(parameter, context) {
  const rest = parameter.dotDotDotToken && parameter.type;
  const [type, inner] =
    rest && ts.isTypeReferenceNode(rest) ? unaliased(rest, context) : [rest, context];
  const isNamed = type && ts.isTupleTypeNode(type) && type.elements.every(ts.isNamedTupleMember);
  return isNamed ? type.elements.map((each) => textOf(each, inner)) : [textOf(parameter, context)];
}

function signatureText({ declaration }, context, skipped = 0) {
  const parameters = declaration.parameters.flatMap((each) => parameterTexts(each, context));
  const kept = parameters.filter((text, i) => i >= skipped || text.startsWith("..."));
  const typeParameters = listText(declaration.typeParameters, context);
  return `${typeParameters}(${kept.join(", ")}): ${textOf(declaration.type, context)};`;
}

/** The overloads of a plain function, each with its doc comment. Anything else has none. */
function overloadsOf({ name }, checker) {
  const named = checker.getSymbolAtLocation(name);
  const symbol = named.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(named) : named;
  const declaration = symbol.valueDeclaration;
  const type = checker.getTypeOfSymbol(symbol);
  const signatures = type.getCallSignatures();
  // The source of an instantiated signature names type parameters that are not in scope here.
  if (type.getProperties().length > 0 || signatures.some(({ target }) => target)) return [];
  return signatures.map((signature) => {
    const own = docOf(signature.declaration);
    return { signature, doc: signatures.length > 1 && own ? own : docOf(declaration) || own };
  });
}

/** A mapped type keeps only a function's last overload, so its methods are written out. */
function methodTexts(owner, base, context) {
  const { checker } = context;
  const self = checker.getDeclaredTypeOfSymbol(owner);
  const takesSelf = ({ signature }) => {
    const first = checker.getParameterType(signature, 0);
    return checker.isTypeAssignableTo(self, checker.getBaseConstraintOfType(first) ?? first);
  };
  return checker
    .getTypeAtLocation(base)
    .getProperties()
    .filter(({ escapedName }) => !owner.members.has(escapedName))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap(({ name, declarations }) => {
      const overloads = declarations?.[0]?.name ? overloadsOf(declarations[0], checker) : [];
      const methods = overloads.filter(takesSelf);
      if (methods.length === 0) return `readonly ${name}: ${textOf(base, context)}["${name}"];`;
      return methods.map(({ signature, doc }) => doc + name + signatureText(signature, context, 1));
    });
}

/** Whether `base` is a mapped type that makes a method of each of some functions. */
function mapsFunctions(base, checker) {
  const type = checker.getTypeAtLocation(base);
  const isMapped = type.symbol?.declarations?.some(ts.isMappedTypeNode);
  const isFunction = ({ declarations: [first] = [] }) => first && !ts.isTypeElement(first);
  return isMapped && type.getProperties().some(isFunction);
}

function interfaceText(symbol, declaration, context) {
  const bases = declaration.heritageClauses?.[0].types ?? [];
  const mapped = bases.filter((base) => mapsFunctions(base, context.checker));
  const kept = bases.filter((base) => !mapped.includes(base)).map((base) => textOf(base, context));
  const members = [
    ...declaration.members
      .filter((member) => !isHidden(member))
      .map((member) => docOf(member) + textOf(member, context)),
    ...mapped.flatMap((base) => methodTexts(symbol, base, context)),
  ];
  const heritage = kept.length > 0 ? ` extends ${kept.join(", ")}` : "";
  return `${listText(declaration.typeParameters, context)}${heritage} {\n${members.join("\n")}\n}`;
}

function keywordOf(declaration) {
  if (ts.isVariableDeclaration(declaration)) return "const";
  if (ts.isFunctionDeclaration(declaration)) return "function";
  if (ts.isTypeAliasDeclaration(declaration)) return "type";
  if (ts.isInterfaceDeclaration(declaration)) return "interface";
  if (ts.isModuleDeclaration(declaration)) return "namespace";
  if (ts.isEnumDeclaration(declaration)) return "enum";
  const isAbstract = ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Abstract;
  return isAbstract ? "abstract class" : "class";
}

/** `context.reference(node)` gives the output's name for what `node` names. */
export function declarationText(symbol, context) {
  const { name, modifiers, checker } = context;
  if (!symbol.declarations) throw new Error(`The snippet API's ${name} has no declaration.`);
  const overloads =
    symbol.flags & (ts.SymbolFlags.Variable | ts.SymbolFlags.Function)
      ? overloadsOf(symbol.valueDeclaration, checker)
      : [];
  const functions = overloads.map(
    ({ signature, doc }) =>
      `${doc}${modifiers} function ${name}${signatureText(signature, context)}`,
  );
  const isWritten = (declaration) =>
    overloads.length > 0 &&
    (ts.isVariableDeclaration(declaration) || ts.isFunctionDeclaration(declaration));
  const others = symbol.declarations
    .filter((declaration) => !isWritten(declaration))
    .map((declaration) => {
      const rest = ts.isInterfaceDeclaration(declaration)
        ? interfaceText(symbol, declaration, context)
        : textOf(declaration, context, declaration.name.end);
      return `${docOf(declaration)}${modifiers} ${keywordOf(declaration)} ${name}${rest}`;
    });
  return [...functions, ...others].join("\n");
}
