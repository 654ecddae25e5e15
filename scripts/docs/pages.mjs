import fs from "node:fs";
import path from "node:path";
import { format } from "prettier";
import { declarationsFile, emitDeclarations } from "../build/declarations.mjs";
import { root } from "../root.mjs";
import { apiReference } from "./api-reference.mjs";
import { opsPage } from "./ops-page.mjs";

const API_PAGE = "docs/snippet-api.md";
const MARK = "<!-- `npm run docs` generates the rest of this page. -->";

async function apiPage() {
  const [introduction, reference] = fs.readFileSync(path.join(root, API_PAGE), "utf8").split(MARK);
  if (reference === undefined) throw new Error(`Put this line back in ${API_PAGE}: ${MARK}`);
  await emitDeclarations();
  return `${introduction}${MARK}\n\n${apiReference(fs.readFileSync(declarationsFile, "utf8"))}`;
}

const formatted = (generate) => async () =>
  format(await generate(), { parser: "markdown", printWidth: 100 });

/** For each generated page, a function that gives the text it should have. */
export const pages = { "docs/ops.md": formatted(opsPage), [API_PAGE]: formatted(apiPage) };
