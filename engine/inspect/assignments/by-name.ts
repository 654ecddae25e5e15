/** The probe saw which tensor a Python variable held. But a tensor keeps only its first name. */
import type { Op, Trace, Value } from "../../trace/trace";
import { type Statement, textOf } from "../source/statements";
import type { Visit, Visits } from "./visits";

export interface Held {
  op: Op;
  value: Value;
}

function assigns(statement: Statement | undefined, name: string): boolean {
  return statement?.targets.some((target) => target.name === name) ?? false;
}

export class NamedResults {
  /** After `out = out[0]` with no op, the tensor named `out` was only a part of the earlier `out`. */
  private readonly unwrapped = new Set<string>();
  private readonly returned = new Set<string>();
  private readonly lastObserved = new Map<Value, number>();

  constructor(
    private readonly trace: Trace,
    private readonly visits: Visits,
  ) {
    for (const statement of visits.statements) {
      const { kind, outline, value } = statement;
      if (kind === "return") this.returned.add(textOf(value));
      const name = outline.at(0)?.text ?? "";
      const onlySelects = !visits.byStatement.has(statement) && !textOf(outline).includes("(");
      if (kind === "assignment" && onlySelects && assigns(statement, name))
        this.unwrapped.add(name);
    }
    for (const { value, opCount } of trace.observations) this.lastObserved.set(value, opCount);
  }

  heldBy(name: string, visit: Visit): Held | null {
    if (this.unwrapped.has(name)) return null;
    const isNamed = (value: Value) => this.trace.storages.nameOf(value) === name;
    const op = visit.ops.findLast(({ results }) => results.some(isNamed));
    const [value, ...others] = op?.results.filter(isNamed) ?? [];
    if (!op || others.length > 0 || !this.outlasts(value, visit)) return null;
    // The name may be from before, as in `x = x.detach().numpy()`.
    const isOldName = op.inputs.some(
      (input) => isNamed(input) && this.isSamePlace(input, value) && !this.wasMadeIn(input, visit),
    );
    if (isOldName && visit.statement.kind !== "update") return null;
    return this.mayBeCalleesName(name, op, visit) ? null : { op, value };
  }

  /** A function's last variable is gone before the probe looks, so its caller's name stands in. */
  heldByCaller(visit: Visit): Held | null {
    const op = visit.ops[visit.ops.length - 1];
    const caller = this.visits.framesOf(op.site)[visit.depth - 1]?.statement;
    if (caller?.kind !== "assignment" || caller.unpacks) return null;
    if (caller.outline.at(-1)?.text !== ")" || caller.outline.filter(isCall).length > 1)
      return null;
    const { name } = caller.targets[0];
    if (this.unwrapped.has(name) || caller.value.filter(isCall).length > 1) return null;
    const value = op.results.find((result) => this.trace.storages.nameOf(result) === name);
    return value ? { op, value } : null;
  }

  private isSamePlace(a: Value, b: Value): boolean {
    return a.version?.storage === b.version?.storage && String(a.shape) === String(b.shape);
  }

  private wasMadeIn({ version }: Value, { ops }: Visit): boolean {
    const storage = version && this.trace.storages.byId.get(version.storage);
    return Boolean(version?.op && storage && storage.op >= ops[0].index);
  }

  /** What only the statement itself used was an intermediate, perhaps named by a parameter. */
  private outlasts(value: Value, { ops }: Visit): boolean {
    const end = ops[ops.length - 1].index;
    const lastReader = value.readers.findLast((reader) => !reader.backward);
    if (!lastReader || lastReader.index > end) return true;
    return lastReader.results.includes(value) || (this.lastObserved.get(value) ?? 0) > end;
  }

  private mayBeCalleesName(name: string, op: Op, { statement, depth, ops }: Visit): boolean {
    const callees = this.visits.framesOf(op.site).slice(depth + 1);
    if (callees.some(({ isInFile }) => !isInFile)) return op !== ops.at(-1) || statement.unpacks;
    const targets = statement.targets.map((target) => target.name).join(",");
    return callees.some((frame) => assigns(frame.statement, name)) && !this.returned.has(targets);
  }
}

function isCall({ text }: { text: string }): boolean {
  return text === "(";
}
