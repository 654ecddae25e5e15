/** NumPy's format: a magic string, a version, the header's length, a Python dict, and the elements. */
import { type Dtype, dtypeNames, dtypes } from "../../kernels/dtype";
import { denseBytes } from "../../kernels/elements";
import { denseLayout, elementCount, type Layout, type Shape } from "../../kernels/layout";

const MAGIC = Buffer.from("\x93NUMPY", "latin1");
const ALIGNMENT = 64;
/** Far more than a plain array's header takes. */
const MAX_HEADER_BYTES = 2 ** 20;

/** Enough of a file's start to tell where its header ends. */
export const NPY_PREFIX_BYTES = MAGIC.length + 6;

const codes: Partial<Record<Dtype, string>> = {
  bool: "b1",
  uint8: "u1",
  int8: "i1",
  uint16: "u2",
  int16: "i2",
  uint32: "u4",
  int32: "i4",
  uint64: "u8",
  int64: "i8",
  float16: "f2",
  float32: "f4",
  float64: "f8",
};

const otherKinds: Record<string, string> = {
  O: "pickled Python objects, which are never loaded",
  c: "complex numbers",
  U: "strings",
  S: "strings",
  M: "dates",
  m: "durations",
};

export class BadNpy extends Error {}

/** The layout is that of the elements in the file, where they may lie in Fortran order. */
export interface NpyHeader extends Layout {
  dtype: Dtype;
  bigEndian: boolean;
  dataStart: number;
  dataLength: number;
}

function lengthBytes(start: Buffer): 2 | 4 {
  if (!start.subarray(0, MAGIC.length).equals(MAGIC)) {
    throw new BadNpy("it does not start as a .npy file does");
  }
  if (start.length < NPY_PREFIX_BYTES) throw new BadNpy("it is cut short");
  const [major, minor] = start.subarray(MAGIC.length);
  if (major >= 1 && major <= 3 && minor === 0) return major === 1 ? 2 : 4;
  throw new BadNpy(`it has the unknown format version ${major}.${minor}`);
}

/** Where the elements start, from the file's first `NPY_PREFIX_BYTES`. */
export function npyDataStart(start: Buffer, fileLength: number): number {
  const width = lengthBytes(start);
  const length = start.readUIntLE(MAGIC.length + 2, width);
  const end = MAGIC.length + 2 + width + length;
  if (end > fileLength) throw new BadNpy("it is cut short");
  if (length > MAX_HEADER_BYTES) throw new BadNpy("its header is too long");
  return end;
}

/** The header is matched, never evaluated. */
function field(text: string, key: string, value: RegExp): string {
  const match = new RegExp(`['"]${key}['"]\\s*:\\s*(?:${value.source})`).exec(text);
  if (!match) throw new BadNpy(`its header has no valid "${key}"`);
  return match[1];
}

function parseDtype(text: string): Pick<NpyHeader, "dtype" | "bigEndian"> {
  const description = field(text, "descr", /['"]?(\[|(?<=['"])[^'"]{1,32})/);
  if (description === "[") throw new BadNpy("it holds records: save each field as its own array");
  const code = description.replace(/^[<>|=]/, "");
  const dtype = dtypeNames.find((name) => codes[name] === code);
  if (dtype) return { dtype, bigEndian: description.startsWith(">") };
  const kind = otherKinds[code[0]] ?? `the dtype ${JSON.stringify(description)}`;
  throw new BadNpy(`it holds ${kind}: save an array of real numbers or booleans`);
}

function parseShape(text: string): Shape {
  const sizes = field(text, "shape", /\(([^)]*)\)/)
    .split(",")
    .map((size) => size.trim());
  if (sizes.at(-1) === "") sizes.pop();
  // Python 2 wrote an L after long integers.
  if (sizes.every((size) => /^\d{1,15}L?$/.test(size)))
    return sizes.map((size) => Number.parseInt(size));
  throw new BadNpy('its header has no valid "shape"');
}

/** `head` is the file up to `npyDataStart`, at least. As in NumPy, bytes after the array are ignored. */
export function parseNpyHeader(head: Buffer, fileLength: number): NpyHeader {
  const dataStart = npyDataStart(head, fileLength);
  const text = head.toString("utf8", MAGIC.length + 2 + lengthBytes(head), dataStart);
  const { dtype, bigEndian } = parseDtype(text);
  const shape = parseShape(text);
  const isFortran = field(text, "fortran_order", /(True|False)/) === "True";
  const strides = isFortran
    ? denseLayout(shape.toReversed()).strides.toReversed()
    : denseLayout(shape).strides;
  const dataLength = elementCount(shape) * dtypes[dtype].bytes;
  if (!(dataStart + dataLength <= fileLength)) {
    throw new BadNpy(
      `it is cut short: its shape takes ${dataLength} bytes, and ${fileLength - dataStart} are there`,
    );
  }
  return { dtype, bigEndian, shape, strides, offset: 0, dataStart, dataLength };
}

/** The file's elements, little-endian and in row-major order. It may change `data`. */
export function npyElements(header: NpyHeader, data: Buffer): Uint8Array {
  const size = dtypes[header.dtype].bytes;
  if (header.bigEndian && size !== 1) data[`swap${({ 2: 16, 4: 32, 8: 64 } as const)[size]}`]();
  return denseBytes({ ...header, bytes: data });
}

/** What goes before little-endian elements in row-major order. */
export function npyHeader(dtype: Dtype, shape: Shape): Buffer {
  const code = codes[dtype];
  if (!code)
    throw new BadNpy(`NumPy has no ${dtype}: cast it with float(), or save it as .safetensors`);
  const order = dtypes[dtype].bytes === 1 ? "|" : "<";
  const tuple = `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
  const text = `{'descr': '${order}${code}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const textStart = MAGIC.length + 4;
  const header = Buffer.alloc(
    Math.ceil((textStart + text.length + 1) / ALIGNMENT) * ALIGNMENT,
    " ",
  );
  header.set([...MAGIC, 1, 0]);
  header.writeUInt16LE(header.length - textStart, MAGIC.length + 2);
  header.write(text, textStart, "latin1");
  header.write("\n", header.length - 1);
  return header;
}
