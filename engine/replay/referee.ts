import { type FloatDtype, isFloat } from "../../kernels/dtype";
import { type HostTensor, storedElements } from "../../kernels/elements";
import { floatFormats } from "../../kernels/float-format";
import type { Backend } from "../../kernels/primitives";
import type { Call } from "../ops/call";
import { denseNode } from "../ops/evaluate";
import type { Plan } from "../ops/plan";
import type { Op } from "../trace/trace";
import { allowancesOf } from "./allowance";
import { firstBeyond } from "./compare";
import { type Aligned, alignResults } from "./recorded";
import { differOnlyInTies } from "./ties";

function narrowestFloat(dtypes: readonly string[]): FloatDtype | undefined {
  const precision = (dtype: FloatDtype) => floatFormats[dtype].mantissaBits;
  return dtypes.filter(isFloat).sort((a, b) => precision(a) - precision(b))[0];
}

/** Says of any result of one op whether rounding explains its distance from the reference. */
export class Referee {
  private readonly allowances = new Map<boolean, Promise<(Float64Array | null)[]>>();

  constructor(
    private readonly op: Op,
    private readonly call: Call,
    private readonly plan: Plan,
    readonly reference: Aligned,
    private readonly backend: Backend,
  ) {}

  async accepts(results: Aligned, flushesSubnormals = false): Promise<boolean> {
    for (const [slot, result] of results.entries()) {
      if (result && !(await this.acceptsOne(slot, result, flushesSubnormals))) return false;
    }
    return true;
  }

  /** Whether the results are the reference's, but for another choice among equal elements. */
  differsOnlyInTies(results: Aligned): Promise<boolean> {
    return differOnlyInTies(this.call, results, this.reference, this.backend);
  }

  private async acceptsOne(slot: number, result: HostTensor, flushes: boolean): Promise<boolean> {
    const reference = this.reference[slot];
    // Most results are correctly rounded, and need no allowance worked out.
    if (!reference || firstBeyond(result, reference, null) < 0) return true;
    const allowances = this.allowances.get(flushes) ?? this.computeAllowances(flushes);
    this.allowances.set(flushes, allowances);
    return firstBeyond(result, reference, (await allowances)[slot]) < 0;
  }

  private async computeAllowances(flushesSubnormals: boolean): Promise<(Float64Array | null)[]> {
    const planned = alignResults(this.op, this.plan.results);
    const results = planned.filter((result) => result !== null);
    const storage =
      narrowestFloat(results.map(({ dtype }) => dtype)) ??
      narrowestFloat(this.op.inputs.map(({ dtype }) => dtype)) ??
      "float32";
    const values = results.map(({ value }) => value);
    const bounds = allowancesOf(values, { storage, flushesSubnormals });
    const inexact = bounds.filter((bound) => bound !== null);
    const computed = await this.backend.run(inexact.map((bound) => denseNode(bound, "float64")));
    return planned.map((result) => {
      const bound = result && bounds[results.indexOf(result)];
      return bound && (storedElements("float64", computed[inexact.indexOf(bound)]) as Float64Array);
    });
  }
}
