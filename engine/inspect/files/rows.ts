/** The list of one file's tensors, or of two files' tensors matched by name. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { sameShape } from "../../../kernels/layout";
import { type FileEntry, type FileRow, type Match, matches } from "../../protocol";
import type { Entry } from "../../tensor-files/contents";
import { cannotRead, type OpenFile } from "../../tensor-files/open-file";
import { entrySource } from "./file-source";
import { countsBeyond, EXACT } from "./tolerance";

/** Results appear at about this pace, and the work stops this soon after nobody asks for them. */
const SPELL_MILLISECONDS = 250;

function describe(entry: Entry, file: OpenFile): FileEntry {
  const { name } = entry;
  if (entry.array) {
    const { dtype, shape } = entry.array;
    return { name, dtype, shape, note: entry.note, problem: null };
  }
  const problem = cannotRead(`"${name}" in ${file.name}`, new Error(entry.problem)).message;
  return { name, dtype: entry.dtype ?? null, shape: entry.shape ?? null, note: null, problem };
}

function entriesOf(file: OpenFile): Map<string, FileEntry> {
  return new Map([...file.entries].map(([name, entry]) => [name, describe(entry, file)]));
}

/** As far as can be told without reading values. */
function pairRow(name: string, a: FileEntry | undefined, b: FileEntry | undefined): FileRow {
  const row = { name, a: a ?? null, b: b ?? null };
  if (!a || !b) return { ...row, match: a ? "only-in-a" : "only-in-b" };
  if (a.problem || b.problem || !a.shape || !b.shape) return { ...row, match: "unreadable" };
  return { ...row, match: sameShape(a.shape, b.shape) ? "pending" : "shapes-differ" };
}

function rowsOf(files: readonly OpenFile[]): FileRow[] {
  const [a, b] = files.map(entriesOf);
  if (files.length === 1)
    return [...a].map(([name, entry]) => ({ name, a: entry, b: null, match: null }));
  // A lone tensor's name is often only its file's.
  if (a.size === 1 && b.size === 1) {
    const [[onlyA], [onlyB]] = [a.values(), b.values()];
    return [pairRow(onlyA.name, onlyA, onlyB)];
  }
  const names = new Set([...a.keys(), ...b.keys()]);
  return [...names].map((name) => pairRow(name, a.get(name), b.get(name)));
}

/** By the first file, and then by the second or `ALONE`. */
const lists = new WeakMap<OpenFile, WeakMap<object, RowList>>();
const ALONE = {};

export class RowList {
  private readonly rows: FileRow[];
  private readonly matching = this.matchAll();

  private constructor(private readonly files: readonly OpenFile[]) {
    this.rows = rowsOf(files);
  }

  /** The same list, with the results so far, for as long as the files stay as they are. */
  static of(files: readonly OpenFile[]): RowList {
    const [a, b = ALONE] = files;
    const withA = lists.get(a) ?? new WeakMap<object, RowList>();
    const list = withA.get(b) ?? new RowList(files);
    lists.set(a, withA.set(b, list));
    return list;
  }

  filtered(filter: string, hideEqual: boolean): FileRow[] {
    const words = filter.toLowerCase().match(/\S+/g) ?? [];
    const holdsWords = ({ name, a, b }: FileRow) => {
      const text = [name, a?.dtype, b?.dtype].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const rows = hideEqual ? this.rows.filter(({ match }) => match !== "equal") : this.rows;
    return words.length > 0 ? rows.filter(holdsWords) : rows;
  }

  async matchForAWhile(): Promise<Record<Match, number>> {
    const end = performance.now() + SPELL_MILLISECONDS;
    while (!(await this.matching.next()).done && performance.now() < end) await nextTurn();
    const counts = Object.fromEntries(matches.map((match) => [match, 0])) as Record<Match, number>;
    for (const { match } of this.rows) if (match) counts[match]++;
    return counts;
  }

  /** Pauses after each chunk. */
  private async *matchAll(): AsyncGenerator<void> {
    for (const row of this.rows) {
      if (row.match === "pending" && row.a && row.b) row.match = yield* this.match(row.a, row.b);
      yield;
    }
  }

  private async *match(a: FileEntry, b: FileEntry): AsyncGenerator<void, Match> {
    try {
      const sourceA = await entrySource(this.files[0], a.name);
      const sourceB = await entrySource(this.files[1], b.name);
      for await (const count of countsBeyond(sourceA, sourceB, EXACT)) {
        if (count > 0) return "differs";
        yield;
      }
      return "equal";
    } catch (error) {
      // The message names its own file, so either side can carry it.
      a.problem = (error as Error).message;
      return "unreadable";
    }
  }
}
