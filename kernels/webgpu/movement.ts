import type { Dtype } from "../dtype";
import type { Element } from "../elements";
import { elementCount, type Layout } from "../layout";
import type { AssembleNode, GatherNode } from "../primitives";
import type { Commands } from "./commands";
import { bitsType, Kernel, type Stored, type StoredView, wordBytes } from "./kernel";

const WORK_PER_COPY = 64;

export function repeated(commands: Commands, dtype: Dtype, value: Element, count: number): Stored {
  const result = commands.allocate(count, wordBytes(dtype));
  const kernel = new Kernel();
  const body = `${kernel.output(result)}[thread] = ${kernel.constant(dtype, value)};`;
  commands.forEachThread(kernel, count, WORK_PER_COPY, body);
  return result;
}

export function assemble(
  commands: Commands,
  node: AssembleNode,
  pieces: readonly { source: StoredView; target: Layout }[],
): Stored {
  const result = repeated(commands, node.dtype, node.fill, elementCount(node.shape));
  for (const { source, target } of pieces) {
    const kernel = new Kernel();
    const position = kernel.position(target, "thread");
    const body = `${kernel.output(result)}[${position}] = ${kernel.read(source, "thread")};`;
    commands.forEachThread(kernel, elementCount(target.shape), WORK_PER_COPY, body);
  }
  return result;
}

export function gather(
  commands: Commands,
  node: GatherNode,
  source: StoredView,
  index: StoredView,
): Stored {
  const count = elementCount(node.shape);
  const result = commands.allocate(count, wordBytes(node.dtype));
  const kernel = new Kernel();
  const body = /* wgsl */ `
    let index = ${kernel.read(index, "thread")};
    var value = ${bitsType(result.itemBytes)}();
    if (index < ${kernel.number(source.shape[0])}) { value = ${kernel.read(source, "index")}; }
    ${kernel.output(result)}[thread] = value;`;
  commands.forEachThread(kernel, count, WORK_PER_COPY, body);
  return result;
}
