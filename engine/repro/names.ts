/** Names for variables that are safe in both Python and TypeScript. */

const KEYWORDS = `and as assert async await break case catch class const continue debugger def default
  del delete do elif else enum eval except export extends false finally for from function global if
  implements import in instanceof interface is lambda let new nonlocal not null or package pass private
  protected public raise return static super switch this throw true try typeof undefined var void while
  with yield arguments False None True`;

/** What the scripts themselves define or use. */
const OWN_NAMES = `actual at aten bytearray cannot_run compiled compute console device error
  expected fault int iter json len list next numbers paired print process range re reference run runs
  stored str sys torch traceback tuple turn type wrong`;

const keywords = new Set(KEYWORDS.split(/\s+/));
const LONGEST_NAME = 32;

export function isIdentifier(text: string): boolean {
  return /^[A-Za-z]\w*$/.test(text) && !keywords.has(text);
}

export class Names {
  private readonly taken = new Set([...keywords, ...OWN_NAMES.split(/\s+/)]);
  private readonly counts = new Map<string, number>();

  /** A name that is not in use yet, and as like the hint as it may be. */
  fresh(hint: string): string {
    const plain = hint.toLowerCase().replace(/[^a-z0-9]+/g, "_");
    const stem = plain.replace(/^[\d_]+|_+$/g, "").slice(0, LONGEST_NAME) || "x";
    let name = stem;
    while (this.taken.has(name)) {
      const count = (this.counts.get(stem) ?? 1) + 1;
      this.counts.set(stem, count);
      name = `${stem}_${count}`;
    }
    this.taken.add(name);
    return name;
  }
}
