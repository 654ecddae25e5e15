/** Runs in the editor's TypeScript server, and gives "tensor-sleuth" its types in every file. */
import path from "node:path";
import type { ts } from "ts-morph";

const API_NAME = "tensor-sleuth";

interface Project {
  languageService: ts.LanguageService;
  languageServiceHost: ts.LanguageServiceHost;
}

function plugin({ typescript }: { typescript: typeof ts }) {
  const resolvedModule: ts.ResolvedModuleFull = {
    // TypeScript's paths have forward slashes on every platform.
    resolvedFileName: path.join(__dirname, `${API_NAME}.d.ts`).replaceAll(path.sep, "/"),
    extension: typescript.Extension.Dts,
    isExternalLibraryImport: true,
  };

  function create({ languageService, languageServiceHost: host }: Project): ts.LanguageService {
    const resolve = host.resolveModuleNameLiterals?.bind(host);
    // TypeScript before 5.0 has no such hook.
    if (!resolve) return languageService;
    // A run never uses an installed package of this name, so the editor does not either.
    host.resolveModuleNameLiterals = (literals, ...rest) =>
      resolve(literals, ...rest).map((found, i) =>
        literals[i].text === API_NAME ? { resolvedModule } : found,
      );
    return languageService;
  }

  return { create };
}

export = plugin;
