// Joins the modules' declarations into one file: the entry's exports, and the types that they name.
import path from "node:path";
import { Project, ts } from "ts-morph";
import { declarationText } from "./declaration-text.mjs";

/** The file imports itself under this name, to reach what a namespace's own names hide. */
const SELF = "torch";

const isModule = (symbol) => symbol.declarations?.some(ts.isSourceFile) ?? false;

function isReserved(name) {
  const token = ts.createScanner(ts.ScriptTarget.Latest, false, undefined, name).scan();
  return token >= ts.SyntaxKind.FirstReservedWord && token <= ts.SyntaxKind.LastReservedWord;
}

function isTopLevel(declaration) {
  const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
  return statement.parent !== undefined && ts.isSourceFile(statement.parent);
}

class Surface {
  /** Where each symbol is declared in the output: its namespaces, then its name. */
  #paths = new Map();
  #exportedNames = new Set([SELF]);
  #unexported = [];

  constructor(program, ownFiles) {
    this.checker = program.getTypeChecker();
    this.ownFiles = ownFiles;
  }

  text(entry, fileName) {
    const module = this.checker.getSymbolAtLocation(entry);
    this.#placeExports(module);
    const parts = [`import * as ${SELF} from "./${fileName}";`, this.#moduleText(module, [])];
    // Each of these may name further ones, so the list grows as it is walked.
    for (const symbol of this.#unexported) {
      parts.push(this.#symbolText(symbol, this.#paths.get(symbol)[0], new Set(), "declare"));
    }
    // Without this, a declaration file exports everything in it.
    return [...parts, "export {};"].join("\n\n");
  }

  #target(symbol) {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  #exportsOf(module) {
    return this.checker
      .getExportsOfModule(module)
      .map((alias) => ({ name: alias.name, symbol: this.#target(alias) }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Breadth first, so that what is exported twice is declared at its shortest path. */
  #placeExports(entry) {
    const queue = [[entry, []]];
    for (const [module, prefix] of queue) {
      for (const { name, symbol } of this.#exportsOf(module)) {
        this.#exportedNames.add(name);
        if (this.#paths.has(symbol)) continue;
        this.#paths.set(symbol, [...prefix, name]);
        if (isModule(symbol)) queue.push([symbol, [...prefix, name]]);
      }
    }
  }

  #placeUnexported(symbol) {
    const taken = this.#unexported.map((other) => this.#paths.get(other)[0]);
    const wanted = isModule(symbol)
      ? path.basename(symbol.name, '"').replace(/\W/g, "")
      : symbol.name;
    let name = wanted;
    for (let n = 2; this.#exportedNames.has(name) || taken.includes(name); n++) name = wanted + n;
    this.#paths.set(symbol, [name]);
    this.#unexported.push(symbol);
  }

  /** What the output calls the thing that `node` names, or undefined where the text can stay. */
  #reference(node, hiding) {
    const found = this.checker.getSymbolAtLocation(node);
    const symbol = found && this.#target(found);
    const declaration = symbol?.declarations?.[0];
    if (!declaration || !this.ownFiles.has(declaration.getSourceFile())) return undefined;
    if (!isModule(symbol) && !isTopLevel(declaration)) return undefined;
    if (!this.#paths.has(symbol)) this.#placeUnexported(symbol);
    const names = this.#paths.get(symbol);
    return (hiding.has(names[0]) || isReserved(names[0]) ? [SELF, ...names] : names).join(".");
  }

  #symbolText(symbol, name, hiding, modifiers) {
    const { checker } = this;
    if (isModule(symbol)) {
      const body = this.#moduleText(symbol, this.#paths.get(symbol), hiding);
      return `${modifiers} namespace ${name} {\n${body}\n}`;
    }
    const reference = (node) => this.#reference(node, hiding);
    return declarationText(symbol, { name, modifiers, checker, reference });
  }

  #moduleText(module, prefix, outer = new Set()) {
    const exports = this.#exportsOf(module);
    const nested = prefix.length > 0;
    const hiding = new Set(nested ? [...outer, ...exports.map(({ name }) => name)] : []);
    const texts = exports.map(({ name, symbol }) => {
      const here = [...prefix, name];
      if (!this.#paths.has(symbol)) this.#paths.set(symbol, here);
      const home = this.#paths.get(symbol);
      const isHome = home.join(".") === here.join(".");
      const target = (this.#exportedNames.has(home[0]) ? [SELF, ...home] : home).join(".");
      const declare = nested ? "" : "declare";
      if (!isReserved(name)) {
        return isHome
          ? this.#symbolText(symbol, name, hiding, `export ${declare}`.trim())
          : `export import ${name} = ${target};`;
      }
      // A word such as `var` can be exported, but not declared.
      const local = `$${name}`;
      const text = isHome
        ? this.#symbolText(symbol, local, hiding, declare)
        : `import ${local} = ${target};`;
      return `${text}\nexport { ${local} as ${name} };`;
    });
    return texts.join("\n");
  }
}

/** `folder` holds one declaration file for each module, and `entry` is relative to it. */
export function publicSurface(folder, entry, fileName) {
  const project = new Project({
    compilerOptions: {
      strict: true,
      lib: ["lib.es2023.d.ts"],
      types: [],
      module: ts.ModuleKind.Preserve,
      moduleResolution: ts.ModuleResolutionKind.Bundler,
    },
  });
  const files = project.addSourceFilesAtPaths(`${folder.replaceAll(path.sep, "/")}/**/*.d.ts`);
  const program = project.getProgram().compilerObject;
  const surface = new Surface(program, new Set(files.map((file) => file.compilerNode)));
  return surface.text(
    project.getSourceFileOrThrow(path.join(folder, entry)).compilerNode,
    fileName,
  );
}
