import { expect } from "vitest";
import type { ComputeDtype } from "../../kernels/dtype";
import type { Element } from "../../kernels/elements";
import type { Backend, View } from "../../kernels/primitives";
import { createReferenceBackend } from "../../kernels/reference/backend";
import { evaluate } from "./backend-suite-graphs";

export interface Abilities {
  float64: boolean;
  /** Whether float32 arithmetic may treat subnormal operands and results as zero. */
  flushesSubnormals: boolean;
}

export const reference = createReferenceBackend();

export function show(value: Element): string {
  return Object.is(value, -0) ? "-0" : String(value);
}

/** Fails with the first few messages, since a wrong kernel can give thousands. */
export function expectNoFaults(faults: string[], label: string): void {
  expect(faults.slice(0, 8), `${label}: ${faults.length} wrong`).toEqual([]);
}

/** NaN equals NaN, and -0 differs from 0. */
export function expectValues(
  actual: Element[],
  expected: ArrayLike<Element>,
  label = "values",
): void {
  expect(actual.length, `${label}: length`).toBe(expected.length);
  const faults = actual.flatMap((value, i) =>
    Object.is(value, expected[i]) ? [] : `[${i}] is ${show(value)}, not ${show(expected[i])}`,
  );
  expectNoFaults(faults, label);
}

function withoutZeroSigns(values: Element[]): Element[] {
  return values.map((value) => (value === 0 ? 0 : value));
}

/** The back end under test, and what it can be asked for. */
export class Subject {
  readonly floats: ComputeDtype[];
  readonly integers: ComputeDtype[] = ["int32", "uint32", "int64", "uint64"];
  readonly numbers: ComputeDtype[];
  readonly all: ComputeDtype[];

  constructor(
    readonly backend: () => Promise<Backend>,
    readonly abilities: Abilities,
  ) {
    this.floats = abilities.float64 ? ["float32", "float64"] : ["float32"];
    this.numbers = [...this.integers, ...this.floats];
    this.all = ["bool", ...this.numbers];
  }

  async run(view: View): Promise<Element[]> {
    return evaluate(await this.backend(), view);
  }

  async gives(view: View, expected: ArrayLike<Element>, label?: string): Promise<void> {
    expectValues(await this.run(view), expected, label);
  }

  async matchesReference(view: View, label?: string): Promise<void> {
    await this.gives(view, await evaluate(reference, view), label);
  }

  /** For totals, where the contract leaves the sign of a zero open. */
  async matchesReferenceTotals(view: View, label?: string): Promise<void> {
    const expected = withoutZeroSigns(await evaluate(reference, view));
    expectValues(withoutZeroSigns(await this.run(view)), expected, label);
  }
}
