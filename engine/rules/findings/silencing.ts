/** A comment on a finding's line, or alone on the line above it, switches its rule off there. */
import fs from "node:fs";
import path from "node:path";
import type { Finding, RunRequest } from "../../protocol";

const COMMENT = /(?:#|\/\/|\/\*).*?tensor-sleuth:\s*ignore\s+([a-z-]+(?:\s*,\s*[a-z-]+)*)/g;
const ONLY_A_COMMENT = /^\s*(#|\/\/|\/\*)/;

export type Silencing = Pick<RunRequest, "script" | "ignoredRules">;

function rulesIgnoredBy(line: string): string[] {
  return [...line.matchAll(COMMENT)].flatMap(([, names]) => names.split(/\s*,\s*/));
}

function textOf(file: string, { name, text, folder }: Silencing["script"]): string {
  if (file === name) return text;
  try {
    return folder === null ? "" : fs.readFileSync(path.resolve(folder, file), "utf8");
  } catch {
    return "";
  }
}

export function isSilenced({ rule, file, line }: Finding, request: Silencing): boolean {
  if (request.ignoredRules?.includes(rule)) return true;
  if (file === null || line === null) return false;
  const lines = textOf(file, request.script).split(/\r\n?|\n/);
  const [above = "", own = ""] = [lines[line - 2], lines[line - 1]];
  const heeded = ONLY_A_COMMENT.test(above) ? [above, own] : [own];
  return heeded.flatMap(rulesIgnoredBy).includes(rule);
}
