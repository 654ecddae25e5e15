/** From nested JavaScript arrays to a tensor's shape, dtype and elements. */
import { type Dtype, dtypes, integerRange } from "../../../kernels/dtype";
import type { Element } from "../../../kernels/elements";
import { defaultDtypes } from "./default-dtypes";
import { FloatScalar, isTensor, shown } from "./handles";

type Item = number | bigint | boolean;

function isList(data: unknown): data is ArrayLike<unknown> {
  return Array.isArray(data) || (ArrayBuffer.isView(data) && "length" in data);
}

function itemOf(data: unknown): Item {
  if (data instanceof FloatScalar) return data.value;
  if (typeof data === "number" || typeof data === "bigint" || typeof data === "boolean") {
    return data;
  }
  const advice = isTensor(data) ? ": use its clone(), or item()" : "";
  throw new TypeError(`Expected a number, a bigint or a boolean, but got ${shown(data)}${advice}.`);
}

export function flattenData(data: unknown): { shape: number[]; items: Item[] } {
  const shape: number[] = [];
  for (let first = data; isList(first); first = first[0]) shape.push(first.length);
  const items: Item[] = [];
  function visit(part: unknown, dim: number): void {
    const length = isList(part) ? part.length : undefined;
    if (length !== shape[dim]) {
      const wanted = dim < shape.length ? `an array of ${shape[dim]}` : "a number";
      throw new TypeError(
        `The data is ragged: expected ${wanted} at dimension ${dim}, but got ${shown(part)}.`,
      );
    }
    if (!isList(part)) items.push(itemOf(part));
    else for (let i = 0; i < part.length; i++) visit(part[i], dim + 1);
  }
  visit(data, 0);
  return { shape, items };
}

/** Numbers give the default float dtype, and bigints the default integer dtype. */
export function dtypeOfItems(items: readonly Item[]): Dtype {
  if (items.length === 0 || items.some((item) => typeof item === "number"))
    return defaultDtypes.float;
  return items.some((item) => typeof item === "bigint") ? defaultDtypes.int : "bool";
}

export function elementsFor(dtype: Dtype, items: readonly Item[]): Element[] {
  const { kind, bytes } = dtypes[dtype];
  if (kind === "bool") return items.map((item) => Number(Number(item) !== 0));
  // PyTorch rounds to a narrow float by way of float32.
  if (kind === "float") return items.map(bytes < 4 ? (item) => Math.fround(Number(item)) : Number);
  const { min, max } = integerRange(dtype);
  return items.map((item) => {
    const whole = typeof item === "bigint" ? item : Math.trunc(Number(item));
    if (whole >= min && whole <= max) return whole;
    throw new RangeError(`${item} does not fit ${dtype}, which holds ${min} to ${max}.`);
  });
}
