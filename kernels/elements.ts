import { type Dtype, dtypes, isFloat } from "./dtype";
import { decodeTable, encodeBits, floatFormats } from "./float-format";
import { denseLayout, elementCount, forEachRow, isContiguous, type Layout } from "./layout";

/** One element: a bigint in the 64-bit integer dtypes, otherwise a number (0 or 1 for bool). */
export type Element = number | bigint;

/** A typed array, seen without regard to whether it holds numbers or bigints. */
export interface Elements {
  [index: number]: Element;
  readonly length: number;
  readonly buffer: ArrayBufferLike;
  readonly byteOffset: number;
  readonly byteLength: number;
}

/** A tensor in host memory. The layout counts from the start of `bytes`, which are never changed. */
export interface HostTensor extends Layout {
  readonly dtype: Dtype;
  readonly bytes: Uint8Array;
}

interface ElementsConstructor {
  new (length: number): Elements;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Elements;
}

/** Floats narrower than 32 bits are held as their bit patterns. */
const arrayTypes: Record<Dtype, ElementsConstructor> = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  uint64: BigUint64Array,
  int64: BigInt64Array,
  float8_e4m3fn: Uint8Array,
  float8_e5m2: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

export function holdsBigInts(dtype: Dtype): boolean {
  return dtype === "int64" || dtype === "uint64";
}

export function allocate(dtype: Dtype, length: number): Elements {
  return new arrayTypes[dtype](length);
}

export function bytesOf(array: Elements): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/** The bytes as a typed array, with narrow floats as bit patterns. Copies only to align. */
export function storedElements(dtype: Dtype, bytes: Uint8Array): Elements {
  const size = dtypes[dtype].bytes;
  const aligned = bytes.byteOffset % size === 0 ? bytes : new Uint8Array(bytes);
  return new arrayTypes[dtype](aligned.buffer, aligned.byteOffset, Math.floor(bytes.length / size));
}

/** The values that the bytes stand for. The result may share their memory. */
export function decode(dtype: Dtype, bytes: Uint8Array): Elements {
  const stored = storedElements(dtype, bytes);
  if (!isFloat(dtype) || dtypes[dtype].bytes >= 4) return stored;
  const table = decodeTable(floatFormats[dtype]);
  const values = new Float32Array(stored.length);
  for (let i = 0; i < values.length; i++) values[i] = table[stored[i] as number];
  return values;
}

function elementEncoder(dtype: Dtype): (value: Element) => Element {
  if (dtype === "bool") return (value) => (Number(value) === 0 ? 0 : 1);
  if (isFloat(dtype)) {
    const format = floatFormats[dtype];
    return dtypes[dtype].bytes >= 4 ? Number : (value) => encodeBits(format, Number(value));
  }
  if (!holdsBigInts(dtype)) {
    return (value) => (typeof value === "bigint" ? Number(BigInt.asIntN(32, value)) : value);
  }
  return (value) => {
    if (typeof value === "bigint") return value;
    return Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n;
  };
}

/** Stores values in a dtype: floats round once to nearest even, integers truncate and wrap. */
export function encode(dtype: Dtype, values: ArrayLike<Element>): Uint8Array {
  const stored = allocate(dtype, values.length);
  const encodeElement = elementEncoder(dtype);
  for (let i = 0; i < values.length; i++) stored[i] = encodeElement(values[i]);
  return bytesOf(stored);
}

export function denseTensor(dtype: Dtype, shape: readonly number[], bytes: Uint8Array): HostTensor {
  return { dtype, bytes, ...denseLayout(shape) };
}

/** The same memory in units of one `word`-th of an item, as a further innermost dimension. */
export function splitItems({ shape, strides, offset }: Layout, words: number): Layout {
  return {
    shape: [...shape, words],
    strides: [...strides.map((stride) => stride * words), 1],
    offset: offset * words,
  };
}

const wordTypes = ["uint64", "uint32", "uint16"] as const;

/** Copies items of `itemSize` bytes between two same-shaped layouts, bit for bit. */
export function copyStrided(
  itemSize: number,
  source: { bytes: Uint8Array; layout: Layout },
  target: { bytes: Uint8Array; layout: Layout },
): void {
  const alignment = itemSize | source.bytes.byteOffset | target.bytes.byteOffset;
  const word = wordTypes.find((type) => alignment % dtypes[type].bytes === 0) ?? "uint8";
  const words = itemSize / dtypes[word].bytes;
  const from = storedElements(word, source.bytes) as Uint32Array;
  const to = storedElements(word, target.bytes) as Uint32Array;
  const layouts = [splitItems(source.layout, words), splitItems(target.layout, words)];
  forEachRow(layouts, (starts, steps, length) => {
    const read = starts[0];
    const write = starts[1];
    // Below this length, making the subarray costs more than the loop.
    if (length > 32 && steps[0] === 1 && steps[1] === 1) {
      to.set(from.subarray(read, read + length), write);
      return;
    }
    for (let i = 0; i < length; i++) to[write + i * steps[1]] = from[read + i * steps[0]];
  });
}

/** A tensor's bytes in row-major order. The result may share their memory. */
export function denseBytes(tensor: HostTensor): Uint8Array {
  const size = dtypes[tensor.dtype].bytes;
  const byteLength = elementCount(tensor.shape) * size;
  if (isContiguous(tensor)) {
    return tensor.bytes.subarray(tensor.offset * size, tensor.offset * size + byteLength);
  }
  const target = { bytes: new Uint8Array(byteLength), layout: denseLayout(tensor.shape) };
  copyStrided(size, { bytes: tensor.bytes, layout: tensor }, target);
  return target.bytes;
}

/** A tensor's values in row-major order. */
export function valuesOf(tensor: HostTensor): Elements {
  return decode(tensor.dtype, denseBytes(tensor));
}
