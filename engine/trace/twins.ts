/** Sets a compiled call's results beside those of its eager twin. */
import { type HostTensor, valuesOf } from "../../kernels/elements";
import { toJsonNumber, type TwinComparison } from "../protocol";
import { distance } from "../replay/compare";
import { BytesMissing } from "./tensor-reader";
import type { Op, Value } from "./trace";

/** What the probe reported of a compiled call's twin. */
export interface Twin {
  /** Each result and written argument, as the compiled call and as the twin left it. */
  pairs: readonly { compiled: Value; eager: Value }[];
  skipped?: string;
  /** Whether it drew random numbers. */
  drew: boolean;
  comparison?: TwinComparison;
}

/** A whole call of a TorchScript or `torch.compile` graph, and no op that a lane could run. */
export function isCompiledCall({ name }: Op): boolean {
  return /^(compiled|torchscript)\./.test(name);
}

function describe({ dtype, shape }: Value): string {
  return `${dtype}[${shape.join(", ")}]`;
}

function measure({ pairs, drew }: Twin, read: (value: Value) => HostTensor): TwinComparison {
  const figures = { differing: 0, total: 0 };
  let largest = 0;
  let note: string | undefined;
  for (const { compiled, eager } of pairs) {
    if (describe(compiled) !== describe(eager)) {
      note = `it gives ${describe(compiled)} where the eager run gives ${describe(eager)}`;
      if (String(compiled.shape) !== String(eager.shape)) return { outcome: "different", note };
    }
    const [first, second] = [valuesOf(read(compiled)), valuesOf(read(eager))];
    figures.total += first.length;
    for (let i = 0; i < first.length; i++) {
      const gap = distance(first[i], second[i]);
      if (gap > 0) figures.differing++;
      if (gap > largest) largest = gap;
    }
  }
  if (figures.differing === 0 && !note) return { outcome: "identical", ...figures, largest: 0 };
  if (drew) return { outcome: "not compared", note: "the two draw their own random numbers" };
  return { outcome: "different", ...figures, largest: toJsonNumber(largest), note };
}

export function compareWithTwin(twin: Twin, read: (value: Value) => HostTensor): TwinComparison {
  if (twin.skipped) return { outcome: "not compared", note: twin.skipped };
  if (twin.pairs.length === 0) return { outcome: "not compared", note: "it gives no tensor" };
  try {
    return measure(twin, read);
  } catch (error) {
    if (!(error instanceof BytesMissing)) throw error;
    return { outcome: "not compared", note: "the trace does not hold the values of its results" };
  }
}
