import { type ComputeDtype, dtypes } from "../dtype";
import { type Element, holdsBigInts } from "../elements";
import { elementCount } from "../layout";
import type { MapNode, Node } from "../primitives";
import { matmul } from "./matmul";
import { forEachPlane, type Launch, type Operand, startOf } from "./operands";

/** The words of an `Operand` in assembly/map.ts, and how many of them a map can have. */
const OPERAND_WORDS = 3;
const MAX_OPERANDS = 3;

const scalar = new DataView(new ArrayBuffer(8));

function fill(
  launch: Launch,
  out: number,
  dtype: ComputeDtype,
  count: number,
  value: Element,
): void {
  if (dtype === "float32") scalar.setFloat32(0, Number(value), true);
  else if (dtype === "float64") scalar.setFloat64(0, Number(value), true);
  else if (dtype === "bool") scalar.setUint32(0, Number(value) === 0 ? 0 : 1, true);
  else if (typeof value === "bigint") scalar.setBigInt64(0, value, true);
  else if (!holdsBigInts(dtype)) scalar.setInt32(0, value, true);
  else scalar.setBigInt64(0, Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n, true);

  const { heap, kernels } = launch.instance;
  const size = dtypes[dtype].bytes;
  heap.words[out / 4] = scalar.getUint32(0, true);
  heap.words[out / 4 + 1] = scalar.getUint32(4, true);
  if (count > 1) kernels.copy(size, 1, count, out, 0, size, out, 0, 0);
}

/** Whether the map kernels can read it as it lies: along a row it is dense or stands still. */
function suitsVectors({ shape, strides }: Operand): boolean {
  const dim = shape.findLastIndex((size) => size !== 1);
  return dim < 0 || strides[dim] === 0 || strides[dim] === 1;
}

function map(launch: Launch, out: number, node: MapNode, operands: Operand[]): void {
  const { heap, kernels, dtypeCodes, functionCodes } = launch.instance;
  const readable = operands.map((operand) =>
    suitsVectors(operand) ? operand : launch.dense(operand),
  );
  const table = launch.temporary(MAX_OPERANDS * OPERAND_WORDS * 4);
  const dtype = dtypeCodes[operands[operands.length - 1].dtype];
  forEachPlane(readable, (planes, rows, length) => {
    for (let i = 0; i < MAX_OPERANDS; i++) {
      const { start, rowStride, step } = planes[i] ?? planes[0];
      const at = table / 4 + i * OPERAND_WORDS;
      heap.words[at] = start;
      heap.words[at + 1] = rowStride;
      heap.words[at + 2] = step === 0 ? 0 : 1;
    }
    kernels.map(functionCodes[node.fn], dtype, out, rows, length, table);
    out += rows * length * dtypes[node.dtype].bytes;
  });
}

/** Computes a node that has at least one element into the buffer at `out`. */
export function computeNode(launch: Launch, out: number, node: Node, operands: Operand[]): void {
  const { heap, kernels, dtypeCodes, functionCodes } = launch.instance;
  const count = elementCount(node.shape);
  const size = dtypes[node.dtype].bytes;
  const dtype = dtypeCodes[node.dtype];
  const [source] = operands;
  switch (node.kind) {
    case "data": {
      const bytes = node.read();
      if (bytes.length < count * size) {
        throw new Error(
          `${node.dtype}[${node.shape}] takes ${count * size} bytes, but got ${bytes.length}.`,
        );
      }
      return heap.bytes.set(
        bytes.length > count * size ? bytes.subarray(0, count * size) : bytes,
        out,
      );
    }
    case "constant":
      return fill(launch, out, node.dtype, 1, node.value);
    case "iota":
      return kernels.iota(out, count);
    case "map":
      return map(launch, out, node, operands);
    case "cast":
      if (source.dtype === node.dtype) launch.copy(source, out);
      else kernels.cast(dtypeCodes[source.dtype], dtype, out, launch.denseStart(source), count);
      return;
    case "reduce":
    case "scan":
      if (source.shape[1] === 0)
        return fill(launch, out, node.dtype, count, node.fn === "prod" ? 1 : 0);
      return kernels[node.kind](
        functionCodes[node.fn],
        dtype,
        out,
        launch.denseStart(source),
        ...source.shape,
      );
    case "argsort": {
      const [rows, n] = source.shape;
      const [values, scratch] = [launch.denseStart(source), launch.temporary(32 * n)];
      return kernels.argsort(
        dtypeCodes[source.dtype],
        out,
        values,
        rows,
        n,
        Number(node.descending),
        scratch,
      );
    }
    case "matmul":
      if (source.shape[2] === 0) return fill(launch, out, node.dtype, count, 0);
      return matmul(launch, out, source, operands[1]);
    case "gather": {
      const index = launch.denseStart(operands[1]);
      return kernels.gather(
        size,
        out,
        index,
        count,
        startOf(source),
        source.strides[0] * size,
        source.shape[0],
      );
    }
    case "scatter": {
      launch.copy(source, out);
      const [index, updates] = operands.slice(1).map((operand) => launch.denseStart(operand));
      return kernels.scatter(
        functionCodes[node.fn],
        dtype,
        out,
        count,
        index,
        updates,
        operands[1].shape[0],
      );
    }
    case "assemble":
      fill(launch, out, node.dtype, count, node.fill);
      return operands.forEach((piece, i) => launch.copy(piece, out, node.pieces[i].target));
  }
}
