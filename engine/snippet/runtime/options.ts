/** Checks the arguments of the API's functions, since a snippet runs without a type check. */
import { type Dtype, dtypeNames, isDtype } from "../../../kernels/dtype";
import type { Device } from "../messages";
import { shown } from "./handles";

function isOptions(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value?.constructor === Object;
}

/**
 * Names a function's optional arguments, as Python does: `given` fills `positional` in order, and
 * a last options object may hold the rest of those, and `keywordOnly`.
 */
export function bind<Options extends object>(
  name: string,
  given: readonly unknown[],
  positional: readonly (keyof Options & string)[],
  keywordOnly: readonly (keyof Options & string)[] = [],
): Options {
  const values = given.slice(0, given.findLastIndex((value) => value !== undefined) + 1);
  const last = values.at(-1);
  const bound = isOptions(last) ? { ...last } : {};
  if (isOptions(last)) values.pop();
  const known: string[] = [...positional, ...keywordOnly];
  const unknown = Object.keys(bound).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new TypeError(`${name} has no option "${unknown}". It takes { ${known.join(", ")} }.`);
  }
  values.forEach((value, i) => {
    if (value === undefined) return;
    if (i >= positional.length) {
      throw new TypeError(`${name} expected { ${known.join(", ")} }, but got ${shown(value)}.`);
    }
    if (bound[positional[i]] !== undefined) {
      throw new TypeError(`${name} got ${positional[i]} twice.`);
    }
    bound[positional[i]] = value;
  });
  if (bound.dtype !== undefined) bound.dtype = checkedDtype(bound.dtype);
  if (bound.device !== undefined) bound.device = checkedDevice(bound.device);
  return bound as Options;
}

function checkedDtype(name: unknown): Dtype {
  if (typeof name === "string" && isDtype(name)) return name;
  throw new TypeError(`${shown(name)} is no dtype. Use a string: ${dtypeNames.join(", ")}.`);
}

export function checkedDevice(name: unknown): Device {
  if (name === "cpu" || name === "cpu:0") return "cpu";
  if (typeof name === "string" && /^(gpu|cuda|mps|xpu)(:0)?$/.test(name)) return "gpu";
  throw new TypeError(
    `${shown(name)} is no device. Use "cpu" or "gpu" ("cuda", "mps" and "xpu" mean "gpu").`,
  );
}

export function checkedShape(name: string, shape: readonly number[]): readonly number[] {
  if (Array.isArray(shape)) return shape.map((size) => (size === 0 ? 0 : size));
  throw new TypeError(`${name} takes an array such as [2, 3], not ${shown(shape)}.`);
}

/** A dimension counted from the front. */
export function wrappedDim(name: string, dim: number, rank: number): number {
  if (Number.isInteger(dim) && dim >= -rank && dim < rank) return (dim + rank) % rank;
  throw new RangeError(`${name}: dimension ${shown(dim)} is out of range for a ${rank}-d tensor.`);
}
