import type { Site } from "../../trace/trace";

export function lineKey({ file, line }: Pick<Site, "file" | "line">): string {
  return `${file}:${line}`;
}

/** The lines of the user's call stack, outermost first. */
export function framesOf(site: Site): string[] {
  return [site, ...(site.callers ?? [])].map(lineKey).reverse();
}

/** "line 7", with the file where it is not that of `from`. */
export function lineText(site: Site, from: Site): string {
  return site.file === from.file ? `line ${site.line}` : `line ${site.line} of ${site.file}`;
}
