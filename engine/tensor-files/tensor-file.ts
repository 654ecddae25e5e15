/** Whole tensors, to and from .npy and .safetensors files. `open-file.ts` reads parts. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { Dtype } from "../../kernels/dtype";
import type { Shape } from "../../kernels/layout";
import { readRange } from "./byte-store";
import { npyElements, readNpyHeader } from "./npy";
import { dataStart, LENGTH_BYTES, parseHeader } from "./safetensors";

export type Format = "npy" | "safetensors";

export interface FileTensor {
  name: string;
  dtype: Dtype;
  shape: Shape;
  /** In bytes. */
  length: number;
  /** The elements, little-endian and in row-major order. */
  read(): Uint8Array;
}

export function formatOf(file: string): Format {
  const format = path.extname(file).slice(1).toLowerCase();
  if (format === "npy" || format === "safetensors") return format;
  throw new Error("its name must end in .npy or .safetensors");
}

function listNpy(descriptor: number, size: number, name: string): FileTensor[] {
  const header = readNpyHeader((length) => readRange(descriptor, 0, length), size);
  if (header.assumption) throw new Error("it does not name its dtype: save it as .safetensors");
  const { dtype, shape, dataLength: length } = header;
  const read = () => npyElements(header, readRange(descriptor, header.dataStart, length));
  return [{ name, dtype, shape, length, read }];
}

function listSafetensors(descriptor: number, size: number): FileTensor[] {
  const start = dataStart(readRange(descriptor, 0, Math.min(size, LENGTH_BYTES)), size);
  const header = readRange(descriptor, LENGTH_BYTES, start - LENGTH_BYTES).toString();
  return parseHeader(header, size - start).map(({ offset, ...tensor }) => ({
    ...tensor,
    read: () => readRange(descriptor, start + offset, tensor.length),
  }));
}

/** Reads only the header. The tensors' bytes can be read until `use` returns. */
export function withTensorFile<T>(file: string, use: (tensors: FileTensor[]) => T): T {
  const format = formatOf(file);
  const descriptor = fs.openSync(file, "r");
  try {
    const { size } = fs.fstatSync(descriptor);
    if (format === "safetensors") return use(listSafetensors(descriptor, size));
    return use(listNpy(descriptor, size, path.parse(file).name));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A failure leaves the file as it was. Each tensor is read only as it is written. */
export function writeTensorFile(
  file: string,
  header: Uint8Array,
  tensors: readonly FileTensor[],
): void {
  const target = fs.existsSync(file) ? fs.realpathSync(file) : file;
  const draft = path.join(path.dirname(target), `.${randomUUID()}.tmp`);
  const descriptor = fs.openSync(draft, "wx", fs.statSync(target, { throwIfNoEntry: false })?.mode);
  try {
    try {
      fs.writeFileSync(descriptor, header);
      for (const tensor of tensors) fs.writeFileSync(descriptor, tensor.read());
      fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    fs.renameSync(draft, target);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
