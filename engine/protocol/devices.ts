/** A tensor's casts and transfers, and each device's hardware and memory. */
import type { InTrace } from "./subject";

/** `backward` is autograd undoing a forward cast or transfer for the gradient. */
export type ConversionReason = "asked for" | "promoted" | "autocast" | "backward";

/** One of an op's conversions. */
export interface ConversionRef {
  op: number;
  position: number;
}

/** A cast, a promotion or a transfer, and all others like it on its line. It refers to the last. */
export interface ConversionRow extends ConversionRef {
  opName: string;
  file: string | null;
  line: number | null;
  source: string | null;
  /** The name of the tensor that was converted, where it has one. */
  name: string | null;
  from: { dtype: string; device: string };
  to: { dtype: string; device: string };
  reason: ConversionReason;
  count: number;
  /** The size of all that was converted, beforehand. */
  bytes: number;
}

export const MAX_CONVERSION_ROWS = 500;

export interface ConversionList {
  rows: ConversionRow[];
  total: number;
}

export interface Loss {
  /** The elements that were compared. */
  elements: number;
  changed: number;
  /** The largest absolute change among those that did not overflow, as text. */
  largestError: string | null;
  /** Beyond the range of the new dtype. For an integer dtype, that includes NaN. */
  overflowed: number;
  /** Too small for a float dtype. */
  flushed: number;
}

export interface LossView extends Loss {
  /** How many conversions the figures cover, out of `count`. */
  measured: number;
  count: number;
  /** Why some were not measured. */
  missing: string | null;
}

/** The most that a device held during a stretch of ops, and the first op at which it did. */
export interface MemorySample {
  /** The op's place in the run. */
  position: number;
  op: number;
  opName: string;
  file: string | null;
  line: number | null;
  bytes: number;
}

export interface DeviceView {
  name: string;
  hardware: string | null;
  /** Limits and versions, as far as the trace has them. */
  facts: { label: string; text: string }[];
  /** How many tensors of each dtype it held, most first. Views of one storage count once. */
  dtypes: { dtype: string; count: number }[];
  /** For equal stretches of the run, in order. */
  memory: MemorySample[];
  /** Alive as the script ended. Null where the trace does not tell when a tensor is freed. */
  finalBytes: number | null;
}

export interface DeviceRequests {
  /** Covers at least the run's first `opCount` ops, like `conversions`. */
  devices(params: InTrace & { opCount: number }): DeviceView[];
  /** The first `count`, in the order in which they first ran. */
  conversions(params: InTrace & { opCount: number; count: number }): ConversionList;
  /** The last `count` of those that a value's elements went through, in the order of the run. */
  castHistory(params: InTrace & { value: number; count: number }): ConversionList;
  /** With `everyTime`, of all the run's conversions in its row. */
  loss(params: InTrace & ConversionRef & { everyTime: boolean }): LossView;
}

export const deviceMethods = [
  "devices",
  "conversions",
  "castHistory",
  "loss",
] as const satisfies (keyof DeviceRequests)[];
