/** Loads the script and the user's files that it imports. Packages are left to Node. */
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import * as api from "../api";
import { compile } from "./compile";
import { addUserFile } from "./frames";

const API_NAME = "tensor-sleuth";
const SOURCE_FILE = /\.[cm]?[jt]s$/;
const IMPLIED_ENDINGS = [".ts", ".js", "/index.ts", "/index.js"];

interface Module {
  exports: unknown;
}

function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

/** As in TypeScript, "./model.js" may stand for model.ts. */
function findUserFile(specifier: string, importer: string): string | undefined {
  if (!/^\.\.?(\/|$)/.test(specifier) && !path.isAbsolute(specifier)) return undefined;
  const base = path.resolve(path.dirname(importer), specifier);
  const implied = IMPLIED_ENDINGS.map((ending) => path.normalize(base + ending));
  const candidates = [base, base.replace(/(\.[cm]?)js$/, "$1ts"), ...implied];
  return candidates.find((file) => SOURCE_FILE.test(file) && isFile(file));
}

/** Settles when the script's last top-level statement has run. */
export async function runScript(text: string, script: string): Promise<void> {
  const main: Module = { exports: {} };
  const modules = new Map([[script, main]]);

  function importUserFile(file: string): unknown {
    const known = modules.get(file);
    if (known) return known.exports;
    const module = { exports: {} };
    modules.set(file, module);
    try {
      evaluate(fs.readFileSync(file, "utf8"), file, module);
    } catch (error) {
      modules.delete(file);
      throw error;
    }
    return module.exports;
  }

  function evaluate(source: string, file: string, module: Module): unknown {
    addUserFile(file, path.dirname(script));
    const nodeRequire = createRequire(file);
    const load = (specifier: string): unknown => {
      if (specifier === API_NAME) return api;
      const userFile = findUserFile(specifier, file);
      return userFile ? importUserFile(userFile) : nodeRequire(specifier);
    };
    Object.assign(load, nodeRequire, { main });
    const dirname = path.dirname(file);
    const meta = { url: pathToFileURL(file).href, filename: file, dirname };
    const run = compile(source, file, module === main);
    return run(module.exports, load, module, file, dirname, load, meta);
  }

  await evaluate(text, script, main);
}
