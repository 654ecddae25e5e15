/** Where the lines of a file as it ran are now. Comparing texts also covers undo and outside edits. */

/** Past this many added and removed lines, what lies between the first and the last counts as edited. */
const MOST_EDITS = 1000;

/** For each diagonal x - y, the furthest x that a number of edits reaches. */
type Reach = Map<number, number>;

function stepInto(reach: Reach, diagonal: number): { from: number; x: number } {
  const [inserted = -1, removed = -2] = [reach.get(diagonal + 1), reach.get(diagonal - 1)];
  if (inserted > removed) return { from: diagonal + 1, x: inserted };
  return { from: diagonal - 1, x: removed + 1 };
}

function pairsAlong(reaches: Reach[], lastDiagonal: number): [number, number][] {
  const pairs: [number, number][] = [];
  let diagonal = lastDiagonal;
  for (let edits = reaches.length - 1; edits > 0; edits--) {
    const { from, x: start } = stepInto(reaches[edits - 1], diagonal);
    const end = reaches[edits].get(diagonal) ?? 0;
    for (let x = start; x < end; x++) pairs.push([x, x - diagonal]);
    diagonal = from;
  }
  return pairs;
}

/** The positions of a longest common subsequence, by Myers's algorithm. */
function commonPairs(a: string[], b: string[]): [number, number][] {
  const reaches: Reach[] = [new Map([[1, 0]])];
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const reach: Reach = new Map();
    reaches.push(reach);
    for (let diagonal = -edits; diagonal <= edits; diagonal += 2) {
      let { x } = stepInto(reaches[edits], diagonal);
      while (x < a.length && a[x] === b[x - diagonal]) x++;
      reach.set(diagonal, x);
      if (x >= a.length && x - diagonal >= b.length) return pairsAlong(reaches, diagonal);
    }
  }
  return [];
}

function linesOf(text: string): string[] {
  return text.split(/\r\n?|\n/).map((line) => line.trimEnd());
}

export class LineMap {
  readonly lines: string[];
  /** Whether anything but blank lines and trailing spaces has changed. */
  readonly isEdited: boolean;
  private readonly moved = new Map<number, number>();

  constructor(ran: string, now: string) {
    const [before, after] = [linesOf(ran), linesOf(now)];
    this.lines = after;
    this.isEdited = before.filter(Boolean).join("\n") !== after.filter(Boolean).join("\n");
    const shorter = Math.min(before.length, after.length);
    let [head, tail] = [0, 0];
    for (; head < shorter && before[head] === after[head]; head++) this.moved.set(head, head);
    for (; head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail); tail++) {
      this.moved.set(before.length - 1 - tail, after.length - 1 - tail);
    }
    const [a, b] = [before, after].map((lines) => lines.slice(head, lines.length - tail));
    for (const [x, y] of commonPairs(a, b)) this.moved.set(head + x, head + y);
  }

  /** From a line of the run, counted from 1, to the editor's, counted from 0. Null once edited. */
  rowOf(line: number): number | null {
    return this.moved.get(line - 1) ?? null;
  }

  /** Like `rowOf`, but an edited line keeps its distance from the last unedited one above it. */
  nearestRowOf(line: number): number {
    for (let above = line; above > 0; above--) {
      const row = this.rowOf(above);
      if (row !== null) return row + line - above;
    }
    return line - 1;
  }

  /** The reverse of `rowOf`. Null for a row that is new or edited. */
  lineOf(row: number): number | null {
    for (const [before, after] of this.moved) if (after === row) return before + 1;
    return null;
  }

  /** Whether these lines are unedited, with none added between them. */
  isIntact(firstLine: number, lastLine: number): boolean {
    const first = this.rowOf(firstLine);
    for (let line = firstLine; line <= lastLine; line++) {
      if (first === null || this.rowOf(line) !== first + line - firstLine) return false;
    }
    return true;
  }
}
