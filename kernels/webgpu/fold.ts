import { denseLayout } from "../layout";
import type { Combiner, FoldNode } from "../primitives";
import type { Commands } from "./commands";
import { Kernel, type Stored, type StoredView, wordBytes } from "./kernel";
import { repeated } from "./movement";

/** How many elements one thread combines: the branching of the tree. */
const FAN_IN = 16;
const WORK_PER_THREAD = FAN_IN * 32;

export const combinerFunctions = {
  sum: "add",
  prod: "mul",
  max: "max",
  min: "min",
} as const satisfies Record<Combiner, string>;

type Fold = Pick<FoldNode, "fn" | "dtype">;

/** One level of the tree: [outer, n, inner] to [outer, ⌈n / FAN_IN⌉, inner]. */
function foldParts(
  commands: Commands,
  { fn, dtype }: Fold,
  source: StoredView,
  partition: "blocks" | "interleaved",
): StoredView {
  const [outer, n, inner] = source.shape;
  const parts = Math.ceil(n / FAN_IN);
  const stored = commands.allocate(outer * parts * inner, wordBytes(dtype));
  const kernel = new Kernel();
  const body = /* wgsl */ `
    let size = ${kernel.vector([parts, n, inner])};
    let strides = ${kernel.vector([...source.strides, source.offset])};
    let steps = ${kernel.vector(partition === "blocks" ? [FAN_IN, 1] : [1, parts])};
    let row = thread / size.z;
    let start = strides.w + row / size.x * strides.x + thread % size.z * strides.z;
    let first = row % size.x * steps.x;
    let end = min(size.y, first + ${FAN_IN}u * steps.y);
    var total = ${kernel.load(source.stored, "start + first * strides.y")};
    for (var i = first + steps.y; i < end; i += steps.y) {
      total = ${combinerFunctions[fn]}_${dtype}(total, ${kernel.load(source.stored, "start + i * strides.y")});
    }
    ${fn === "sum" && dtype === "float32" ? "total = select(total, 0u, total == SIGN);" : ""}
    ${kernel.output(stored)}[thread] = total;`;
  commands.forEachThread(kernel, outer * parts * inner, WORK_PER_THREAD, body);
  return { stored, ...denseLayout([outer, parts, inner]) };
}

export function reduce(commands: Commands, fold: Fold, source: StoredView): Stored {
  const [outer, n, inner] = source.shape;
  if (n === 0) return repeated(commands, fold.dtype, fold.fn === "prod" ? 1 : 0, outer * inner);
  // Interleaved, neighbouring threads read neighbouring memory.
  const parts = foldParts(commands, fold, source, "interleaved");
  if (n <= FAN_IN) return parts.stored;
  const result = reduce(commands, fold, parts);
  commands.release(parts.stored);
  return result;
}

/** Each thread scans a block, starting from the scanned totals of the blocks before it. */
export function scan(commands: Commands, fold: Fold, source: StoredView): Stored {
  const [outer, n, inner] = source.shape;
  const blocks = Math.ceil(n / FAN_IN);
  let carries = source.stored;
  if (blocks > 1) {
    const totals = foldParts(commands, fold, source, "blocks");
    carries = scan(commands, fold, totals);
    commands.release(totals.stored);
  }
  const result = commands.allocate(outer * n * inner, wordBytes(fold.dtype));
  const kernel = new Kernel();
  const body = /* wgsl */ `
    let size = ${kernel.vector([blocks, n, inner])};
    let strides = ${kernel.vector([...source.strides, source.offset])};
    let outer = thread / size.z / size.x;
    let first = thread / size.z % size.x * ${FAN_IN}u;
    let column = thread % size.z;
    let start = strides.w + outer * strides.x + column * strides.z;
    var total = ${kernel.load(carries, "select(thread - size.z, 0u, first == 0u)")};
    for (var i = first; i < min(size.y, first + ${FAN_IN}u); i++) {
      let value = ${kernel.load(source.stored, "start + i * strides.y")};
      total = select(${combinerFunctions[fold.fn]}_${fold.dtype}(total, value), value, i == 0u);
      ${kernel.output(result)}[(outer * size.y + i) * size.z + column] = total;
    }`;
  commands.forEachThread(kernel, outer * blocks * inner, WORK_PER_THREAD, body);
  if (blocks > 1) commands.release(carries);
  return result;
}
