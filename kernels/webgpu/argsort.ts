import type { Dtype } from "../dtype";
import type { ArgsortNode } from "../primitives";
import type { Commands } from "./commands";
import { Kernel, type Stored, type StoredView } from "./kernel";

/** Runs of this length are sorted by counting, and then merged pairwise. */
const FIRST_RUN = 32;
const WORK_PER_THREAD = 2048;

/** An unsigned 64-bit key that is ordered as `value` is. */
function keyExpression(dtype: Dtype): string {
  if (dtype === "float32")
    return "vec2u(select(u32(rank_of(value)) ^ SIGN, ~0u, is_nan(value)), 0u)";
  if (dtype === "int32") return "vec2u(value ^ SIGN, 0u)";
  if (dtype === "int64") return "value ^ vec2u(0u, SIGN)";
  return dtype === "uint64" ? "value" : "vec2u(value, 0u)";
}

/** A pass in which each thread finds the place of one element. `key` gives a column's key. */
function sortPass(
  commands: Commands,
  node: ArgsortNode,
  source: StoredView,
  place: (kernel: Kernel, key: (column: string, name: string) => string) => string,
): Stored {
  const [rows, n] = source.shape;
  const result = commands.allocate(rows * n, 4);
  const kernel = new Kernel();
  const key = (column: string, name: string) => /* wgsl */ `
    var ${name} = vec2u(${kernel.number(node.descending ? -1 : 0)});
    {
      let value = ${kernel.load(source.stored, `strides.z + thread / n * strides.x + ${column} * strides.y`)};
      ${name} ^= ${keyExpression(node.source.node.dtype)};
    }`;
  const body = /* wgsl */ `
    let n = ${kernel.number(n)};
    let strides = ${kernel.vector([...source.strides, source.offset])};
    let here = thread % n;
    let row = thread - here;
    ${place(kernel, key)}
    ${kernel.output(result)}[row + place] = column;`;
  commands.forEachThread(kernel, rows * n, WORK_PER_THREAD, body);
  return result;
}

export function argsort(commands: Commands, node: ArgsortNode, source: StoredView): Stored {
  let order = sortPass(
    commands,
    node,
    source,
    (_, key) => /* wgsl */ `
    let column = here;
    ${key("column", "own")}
    let first = here - here % ${FIRST_RUN}u;
    var place = first;
    for (var i = first; i < min(n, first + ${FIRST_RUN}u); i++) {
      ${key("i", "other")}
      place += select(lt_uint64(other, own), le_uint64(other, own), i < column);
    }`,
  );
  for (let width = FIRST_RUN; width < source.shape[1]; width *= 2) {
    const runs = order;
    order = sortPass(
      commands,
      node,
      source,
      (kernel, key) => /* wgsl */ `
      let width = ${kernel.number(width)};
      let column = ${kernel.load(runs, "thread")};
      ${key("column", "own")}
      let own_run = here & ~(width - 1u);
      let other_run = own_run ^ width;
      var low = other_run;
      var high = min(n, other_run + width);
      while (low < high) {
        let middle = (low + high) / 2u;
        ${key(kernel.load(runs, "row + middle"), "other")}
        let precedes = select(lt_uint64(other, own), le_uint64(other, own), other_run < own_run);
        if (precedes == 1u) { low = middle + 1u; } else { high = middle; }
      }
      let place = min(own_run, other_run) + (here - own_run) + (low - other_run);`,
    );
    commands.release(runs);
  }
  return order;
}
