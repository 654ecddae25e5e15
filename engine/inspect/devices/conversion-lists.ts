/** Conversions by line: those of the whole run, and those behind one tensor. */
import { elementCount } from "../../../kernels/layout";
import { type ConversionList, type ConversionRow, MAX_CONVERSION_ROWS } from "../../protocol";
import { itemSizeOf } from "../../trace/tensor-reader";
import type { Op, Trace, Value } from "../../trace/trace";
import type { TraceFolder } from "../../trace/trace-folder";
import { OpIndex } from "../ops/op-index";
import { type Conversion, conversionsOf } from "./conversions";

/** Ops that take only the shape, dtype or device of their tensor. */
const TAKES_A_TEMPLATE = /^aten\.(new_\w+|\w+_like|zero_)\./;

export function rowKey({ op: { site }, from, to, reason }: Conversion): string {
  return [site.file, site.line, from.dtype, from.device, to.dtype, to.device, reason].join(" ");
}

function byRow(ops: Iterable<Op>): Map<string, Conversion[]> {
  const rows = new Map<string, Conversion[]>();
  for (const op of ops) {
    if (op.twinOf) continue;
    for (const conversion of conversionsOf(op)) {
      const key = rowKey(conversion);
      const row = rows.get(key) ?? [];
      row.push(conversion);
      rows.set(key, row);
    }
  }
  return rows;
}

const runRows = new WeakMap<Trace, { revision: string; rows: Map<string, Conversion[]> }>();

/** By `rowKey`. An eager twin's are left out, since the script did not run them. */
export function conversionsByRow(trace: Trace): Map<string, Conversion[]> {
  const revision = `${trace.ops.length} ${trace.ops.at(-1)?.finished}`;
  const known = runRows.get(trace);
  const rows = known?.revision === revision ? known.rows : byRow(trace.ops);
  runRows.set(trace, { revision, rows });
  return rows;
}

function listOf(folder: TraceFolder, rows: Conversion[][], total: number): ConversionList {
  const { script } = OpIndex.of(folder);
  const nameOf = ({ from }: Conversion) => folder.trace.storages.nameOf(from) ?? null;
  const rowOf = (row: Conversion[]): ConversionRow => {
    const last = row[row.length - 1];
    const { op, position, from, to, reason } = last;
    const { file, line } = op.site;
    const name = nameOf(last);
    return {
      op: op.index,
      position,
      opName: op.name,
      file,
      line,
      source: script.textAt(file, line),
      name: row.every((each) => nameOf(each) === name) ? name : null,
      from: { dtype: from.dtype, device: from.device },
      to,
      reason,
      count: row.length,
      bytes: row.reduce((sum, one) => sum + elementCount(one.from.shape) * itemSizeOf(one.from), 0),
    };
  };
  return { rows: rows.map(rowOf), total };
}

export function runConversions(folder: TraceFolder, count: number): ConversionList {
  const rows = [...conversionsByRow(folder.trace).values()];
  return listOf(folder, rows.slice(0, Math.min(count, MAX_CONVERSION_ROWS)), rows.length);
}

/** The ops that a value's elements came through, in the order of the run. */
function ancestorsOf(value: Value): Op[] {
  const ancestors = new Set<Op>();
  const add = ({ producer, version }: Value) => {
    // A view's elements may have been written since the view was made.
    for (const op of [producer, version?.op]) if (op) ancestors.add(op);
  };
  add(value);
  // A set's iterator also reaches what is added on the way.
  for (const op of ancestors) if (!TAKES_A_TEMPLATE.test(op.name)) op.inputs.forEach(add);
  return [...ancestors].toSorted((a, b) => a.index - b.index);
}

export function castHistory(folder: TraceFolder, value: number, count: number): ConversionList {
  const lastOp = (row: Conversion[]) => row[row.length - 1].op.index;
  const rows = [...byRow(ancestorsOf(folder.trace.value(value))).values()];
  rows.sort((a, b) => lastOp(a) - lastOp(b));
  const skipped = Math.max(rows.length - Math.min(count, MAX_CONVERSION_ROWS), 0);
  return listOf(folder, rows.slice(skipped), rows.length);
}
