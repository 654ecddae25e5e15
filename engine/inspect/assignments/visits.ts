/** Which ops ran each time that a statement did. */
import type { Op, Site, Trace } from "../../trace/trace";
import type { Statement } from "../source/statements";

export interface Visit {
  statement: Statement;
  /** The statement's place on the stack of these ops, counted from the outermost frame. */
  depth: number;
  ops: Op[];
}

interface Frame {
  /** Tells apart the calls that led here. */
  key: string;
  /** Undefined for other code. */
  statement: Statement | undefined;
  isInFile: boolean;
}

/** The statements of one file, as the trace's stacks meet them. */
export class Visits {
  readonly byStatement = new Map<Statement, Visit[]>();
  private readonly byLine = new Map<number | null, Statement>();
  private readonly stacks = new Map<Site, Frame[]>();

  constructor(
    trace: Trace,
    private readonly file: string,
    readonly statements: Statement[],
  ) {
    for (const statement of statements) {
      for (let line = statement.firstLine; line <= statement.lastLine; line++) {
        this.byLine.set(line, statement);
      }
    }
    let open: Visit[] = [];
    let previous: Frame[] = [];
    for (const op of trace.ops) {
      // A backward op carries its forward op's line, but runs long after it.
      if (op.backward || op.twinOf) continue;
      const frames = this.framesOf(op.site);
      open = open.filter(({ depth }) => frames.at(depth)?.key === previous[depth].key);
      frames.forEach(({ statement }, depth) => {
        // A callback or comprehension written in a statement is part of that statement's visit.
        if (!statement || open.some((visit) => visit.statement === statement)) return;
        open.push(this.begin(statement, depth));
      });
      for (const visit of open) visit.ops.push(op);
      previous = frames;
    }
  }

  /** Outermost first. */
  framesOf(site: Site): Frame[] {
    const known = this.stacks.get(site);
    if (known) return known;
    let key = "";
    const frames = [site, ...(site.callers ?? [])].reverse().map(({ file, line }) => {
      const isInFile = file === this.file;
      const statement = isInFile ? this.byLine.get(line) : undefined;
      key += ` ${file}:${statement?.firstLine ?? line}`;
      return { key, statement, isInFile };
    });
    this.stacks.set(site, frames);
    return frames;
  }

  private begin(statement: Statement, depth: number): Visit {
    const visit = { statement, depth, ops: [] };
    const earlier = this.byStatement.get(statement);
    if (earlier) earlier.push(visit);
    else this.byStatement.set(statement, [visit]);
    return visit;
  }
}
