/**
 * Which dimensions of a run's tensors have to be cut together: a batch, the rows of a product, what
 * it contracts. A wrong guess costs only a candidate, since every candidate is run.
 */
import { elementCount, sameShape } from "../../kernels/layout";
import { isView, shortName } from "../rules/evidence/dataflow";
import type { Op, Value } from "../trace/trace";
import { argumentNamed, dimensionKey, type Slices } from "./slices";

/** A letter for each dimension of the inputs, and then of the result. A bias broadcasts. */
const PRODUCTS = new Map([
  ["mm", ["ik", "kj", "ij"]],
  ["addmm", ["ij", "ik", "kj", "ij"]],
  ["bmm", ["bik", "bkj", "bij"]],
  ["baddbmm", ["bij", "bik", "bkj", "bij"]],
  ["mv", ["ik", "k", "i"]],
  ["addmv", ["i", "ik", "k", "i"]],
  ["cdist_forward", ["bik", "bjk", "bij"]],
]);
const RESHAPES = /^(view|unsafe_view|reshape|reshape_alias|flatten|unflatten)$/;

export interface Axis {
  readonly size: number;
  readonly dimensions: string[];
  /** The axes that a reshape merges into this one, outermost first. It is cut through them. */
  factors?: Axis[];
  isFixed?: boolean;
}

export function isProduct(op: Op): boolean {
  return PRODUCTS.has(shortName(op));
}

function broadcastsTo({ shape }: Value, target: Value): boolean {
  const fits = (size: number, dim: number) =>
    size === 1 || size === target.shape.at(dim - shape.length);
  return shape.length <= target.shape.length && shape.every(fits);
}

/** The first input's dimensions that outlast a reduction. Null for any other op. */
function survivorsOf(op: Op): number[] | null {
  const [input, result] = [op.inputs.at(0), op.results.at(0)];
  if (!input || !result || op.inputs.length > 1) return null;
  const rank = input.shape.length;
  const reduced = [argumentNamed(op, "dim")].flat().map((dim) => (Number(dim) + rank) % rank);
  const survivors = [...input.shape.keys()].filter((dim) => !reduced.includes(dim));
  const shape = survivors.map((dim) => input.shape[dim]);
  return sameShape(shape, result.shape) ? survivors : null;
}

export class Axes {
  private readonly byDimension = new Map<string, Axis>();
  private readonly merges: { whole: string; parts: string[] }[] = [];

  /** Each group of `alike` holds further tensors whose dimensions go together where sizes agree. */
  constructor(ops: readonly Op[], alike: readonly (readonly Value[])[]) {
    for (const op of ops) this.tieOp(op);
    for (const values of alike) this.tieAlike(values);
    this.settleMerges();
  }

  of(value: Value, dim: number): Axis {
    const key = dimensionKey(value, dim);
    const axis = this.byDimension.get(key) ?? { size: value.shape[dim], dimensions: [key] };
    this.byDimension.set(key, axis);
    return axis;
  }

  /** The axes that can be cut, the longest first. */
  free(): Axis[] {
    return [...new Set(this.byDimension.values())]
      .filter(({ size, factors, isFixed }) => size > 1 && !factors && !isFixed)
      .sort((a, b) => b.size - a.size);
  }

  /** Leaves all of this tensor's dimensions whole. */
  fix(value: Value): void {
    const axes = new Set(value.shape.map((_, dim) => this.of(value, dim)));
    for (const axis of axes) {
      axis.isFixed = true;
      for (const factor of axis.factors ?? []) axes.add(factor);
    }
  }

  /** The index on each axis of one element of a tensor. */
  locate(value: Value, at: readonly number[]): Map<Axis, number> {
    const indices = new Map<Axis, number>();
    if (at.length !== value.shape.length) return indices;
    for (const [dim, index] of at.entries()) indices.set(this.of(value, dim), index);
    for (const [{ factors = [] }, index] of indices) {
      let rest = index;
      for (const factor of factors.toReversed()) {
        if (!indices.has(factor)) indices.set(factor, rest % factor.size);
        rest = Math.floor(rest / factor.size);
      }
    }
    return indices;
  }

  keptOn(axis: Axis, slices: Slices): readonly number[] {
    return slices.get(axis.dimensions[0]) ?? Array.from({ length: axis.size }, (_, i) => i);
  }

  /** The slices with one axis cut to these indices, and every axis merged from it to match. */
  cut(slices: Slices, axis: Axis, indices: readonly number[]): Slices {
    const next = new Map(slices);
    for (const key of axis.dimensions) next.set(key, indices);
    const changed = new Set([axis]);
    // A factor is shorter than what it is merged into, so it is settled first.
    const shortestFirst = [...new Set(this.byDimension.values())].sort((a, b) => a.size - b.size);
    for (const merged of shortestFirst) {
      if (!merged.factors?.some((factor) => changed.has(factor))) continue;
      let positions = [0];
      for (const factor of merged.factors) {
        const inner = this.keptOn(factor, next);
        positions = positions.flatMap((outer) => inner.map((i) => outer * factor.size + i));
      }
      for (const key of merged.dimensions) next.set(key, positions);
      changed.add(merged);
    }
    return next;
  }

  private tie(one: Axis, other: Axis): void {
    if (one === other || one.size !== other.size || one.size < 2) return;
    const isLarger = one.dimensions.length >= other.dimensions.length;
    const [kept, absorbed] = isLarger ? [one, other] : [other, one];
    for (const key of absorbed.dimensions) {
      kept.dimensions.push(key);
      this.byDimension.set(key, kept);
    }
  }

  /** Dimensions of one label and one size go together. */
  private tieBy(values: readonly Value[], label: (tensor: number, dim: number) => unknown): void {
    const first = new Map<string, [Value, number]>();
    values.forEach((value, tensor) => {
      value.shape.forEach((size, dim) => {
        const key = `${label(tensor, dim)} ${size}`;
        const known = first.get(key) ?? [value, dim];
        first.set(key, known);
        this.tie(this.of(...known), this.of(value, dim));
      });
    });
  }

  private tieAlike(values: readonly Value[]): void {
    const broadcasts = values.some((widest) => values.every((one) => broadcastsTo(one, widest)));
    this.tieBy(values, (tensor, dim) => (broadcasts ? values[tensor].shape.length - dim : ""));
  }

  private tieOp(op: Op): void {
    const values = [...op.inputs, ...op.results];
    const letters = PRODUCTS.get(shortName(op));
    const survivors = survivorsOf(op);
    if (letters) {
      this.tieBy(values, (tensor, dim) => letters[tensor]?.at(dim - values[tensor].shape.length));
    } else if (isView(op)) {
      this.tieBy(values, (tensor, dim) => values[tensor].strides[dim] || `new ${dim}`);
      if (RESHAPES.test(shortName(op)) && values.length === 2) {
        this.noteMerges(values[0], values[1]);
        this.noteMerges(values[1], values[0]);
      }
    } else if (survivors) {
      this.tieBy(values, (tensor, dim) => (tensor === 0 ? dim : survivors[dim]));
    } else {
      this.tieAlike(values);
    }
  }

  /** The dimensions of `coarse` that are each several neighbouring ones of `fine`. */
  private noteMerges(coarse: Value, fine: Value): void {
    const outside = ({ shape }: Value, dim: number) => elementCount(shape.slice(0, dim));
    coarse.shape.forEach((size, dim) => {
      const [start, end] = [outside(coarse, dim), outside(coarse, dim + 1)];
      const parts = [...fine.shape.keys()].filter(
        (i) => fine.shape[i] > 1 && outside(fine, i) >= start && outside(fine, i + 1) <= end,
      );
      if (parts.length < 2 || elementCount(parts.map((i) => fine.shape[i])) !== size) return;
      const keys = parts.map((i) => dimensionKey(fine, i));
      this.merges.push({ whole: dimensionKey(coarse, dim), parts: keys });
    });
  }

  /** What is merged and then split again in the same way comes out as the same axes. */
  private settleMerges(): void {
    const axisAt = (key: string) => this.byDimension.get(key) as Axis;
    const partsByWhole = new Map<Axis, string[]>();
    for (const { whole, parts } of this.merges) {
      const known = partsByWhole.get(axisAt(whole)) ?? parts;
      partsByWhole.set(axisAt(whole), known);
      if (known.length !== parts.length) continue;
      parts.forEach((part, i) => this.tie(axisAt(part), axisAt(known[i])));
    }
    for (const { whole, parts } of this.merges) axisAt(whole).factors ??= parts.map(axisAt);
  }
}
