import type { Dtype } from "../dtype";
import type { Combiner, MapFunction } from "../primitives";
import { Heap } from "./heap";

type KernelName =
  | "argsort"
  | "cast"
  | "copy"
  | "gather"
  | "iota"
  | "map"
  | "multiplyPacked"
  | "pack"
  | "reduce"
  | "scan"
  | "scatter";

/** Each kernel's parameters are described where it is defined, in assembly/. */
export type Kernels = Record<KernelName, (...parameters: number[]) => void>;

/** One instance of the compiled kernels, with its memory. */
export interface Instance {
  readonly kernels: Kernels;
  readonly heap: Heap;
  readonly dtypeCodes: Record<Dtype, number>;
  readonly functionCodes: Record<MapFunction | Combiner | "assign", number>;
}

/** AssemblyScript exports each member of an enum as a global named `Enum.member`. */
function readEnum<Member extends string>(
  exports: WebAssembly.Exports,
  name: string,
): Record<Member, number> {
  const members = Object.entries(exports)
    .filter(([key]) => key.startsWith(`${name}.`))
    .map(([key, global]) => [key.slice(name.length + 1), (global as WebAssembly.Global).value]);
  return Object.fromEntries(members);
}

export function instantiate(module: WebAssembly.Module): Instance {
  const { exports } = new WebAssembly.Instance(module);
  const heapStart = exports.heapStart as () => number;
  const functions = readEnum<MapFunction | "assign">(exports, "Fn");
  return {
    kernels: exports as Kernels,
    heap: new Heap(exports.memory as WebAssembly.Memory, heapStart()),
    dtypeCodes: readEnum<Dtype>(exports, "Dtype"),
    functionCodes: { ...functions, sum: functions.add, prod: functions.mul },
  };
}
