/**
 * How far rounding can take an op's result from the reference. The op's float64 graph is turned
 * into a second graph that carries an error bound along with each node.
 */
import { type FloatDtype, isFloat } from "../../kernels/dtype";
import { floatFormats, roundToFormat, ulp } from "../../kernels/float-format";
import { elementCount } from "../../kernels/layout";
import {
  type CastNode,
  type FoldNode,
  type MapFunction,
  type MapNode,
  type MatmulNode,
  type Node,
  operandsOf,
  type ScatterNode,
  schedule,
  type View,
} from "../../kernels/primitives";
import { primitives } from "../ops/lowering/builder";
import { type Input, viewOf } from "../ops/lowering/casts";
import { mapNode } from "../ops/lowering/elementwise";
import { copyOf } from "../ops/lowering/structure";
import { summedBiasIn } from "../ops/lowering/products";
import { isUnrounded } from "../ops/lowering/unrounded";
import { unspecifiedIn } from "../ops/lowering/unspecified";
import { expand } from "../ops/lowering/views";

const p = primitives.float64;

export interface Arithmetic {
  /** The results' dtype. PyTorch may round any step to it, not only the last. */
  storage: FloatDtype;
  /** Whether float32 subnormals may become zero, as on most GPUs under WebGPU. */
  flushesSubnormals: boolean;
}

/** Null where the node is exact. */
type Bound = View | null;

/** CUDA documents up to 4 ULPs for its float32 functions, and one ULP is two unit roundoffs. */
const LIBRARY_ROUNDOFFS = 8;
/** Kernels divide by a number through its reciprocal, which rounds twice. */
const DIVISION_ROUNDOFFS = 3;
/** Equal terms round the same way at every step. Sound kernels add at most this many in a row. */
const LONGEST_SEQUENTIAL_SUM = 4096;

const roundoffs: Partial<Record<MapFunction, number>> = {
  ...Object.fromEntries(
    [
      "neg",
      "abs",
      "max",
      "min",
      "select",
      "copysign",
      "rem",
      "floor",
      "ceil",
      "trunc",
      "round",
    ].map((fn) => [fn, 0]),
  ),
  add: 1,
  sub: 1,
  mul: 1,
  div: DIVISION_ROUNDOFFS,
  sqrt: 2,
};

function total(...bounds: Bound[]): Bound {
  const given = bounds.filter((bound) => bound !== null);
  return given.length === 0 ? null : given.reduce((sum, bound) => p.add(sum, bound));
}

function times(bound: Bound, factor: Input): Bound {
  return bound && p.mul(bound, typeof factor === "object" ? p.abs(p.toFloat(factor)) : factor);
}

function unboundedWhere(condition: View): View {
  return p.where(condition, Infinity, p.toFloat(0));
}

function gap(a: View, b: View): View {
  const distance = p.abs(p.sub(p.toFloat(a), p.toFloat(b)));
  return p.where(p.isnan(distance), 0, distance);
}

/** How much `apply` changes when its argument moves by the bound either way. */
function swing(value: View, x: View, bound: View, apply: (moved: View) => View): View {
  return p.maximum(gap(apply(p.add(x, bound)), value), gap(apply(p.sub(x, bound)), value));
}

class BoundBuilder {
  private readonly bounds = new Map<Node, Node>();
  private readonly accumulator: FloatDtype;
  /** What the node in hand may be rounded to. */
  private storage: FloatDtype = "float64";

  constructor(private readonly arithmetic: Arithmetic) {
    this.accumulator = arithmetic.storage === "float64" ? "float64" : "float32";
  }

  of(view: View): Bound {
    const node = this.bounds.get(view.node);
    return node ? { node, shape: view.shape, strides: view.strides, offset: view.offset } : null;
  }

  add(node: Node): void {
    this.storage = isUnrounded(node) ? this.accumulator : this.arithmetic.storage;
    const open = unspecifiedIn(node);
    const bound = total(this.settled(node), open ? unboundedWhere(open) : null);
    if (bound) this.bounds.set(node, copyOf(expand(bound, node.shape)).node);
  }

  /** A non-finite value is right or wrong, and has no error around it unless it is unspecified. */
  private settled(node: Node): Bound {
    const bound = total(this.boundOf(node), this.biasRounding(node), this.flushed(node));
    if (!bound) return null;
    const known = p.where(p.isnan(bound), Infinity, bound);
    const onlyMoves = ["cast", "gather", "assemble"].includes(node.kind);
    if (onlyMoves || !isFloat(node.dtype)) return known;
    return p.where(p.lt(p.abs(p.toFloat(viewOf(node))), Infinity), known, 0);
  }

  private get roundoff(): number {
    // The reference is float64 too, so against a float64 result its own error counts as well.
    const sides = this.accumulator === "float64" ? 2 : 1;
    return (sides * ulp(floatFormats[this.accumulator], 1)) / 2;
  }

  /** `count` roundings in the accumulator, and one to the storage dtype if that is narrower. */
  private rounding(value: View, count: number): Bound {
    if (count === 0) return null;
    const storage = floatFormats[this.storage];
    const narrowing = this.storage === this.accumulator ? 0 : ulp(storage, 1) / 2;
    const least = (count * ulp(floatFormats[this.accumulator], 0) + ulp(storage, 0)) / 2;
    return p.add(p.mul(p.abs(value), count * this.roundoff + narrowing), least);
  }

  private biasRounding(node: Node): Bound {
    const summed = summedBiasIn(node);
    return summed ? p.mul(p.abs(summed.bias), (Math.sqrt(summed.terms) + 2) * this.roundoff) : null;
  }

  private flushed(node: Node): Bound {
    if (!this.arithmetic.flushesSubnormals || node.dtype !== "float64") return null;
    const leastNormal = 2 ** floatFormats.float32.minExponent;
    const [first] = operandsOf(node);
    const addsMany = ["reduce", "scan", "matmul", "scatter"].includes(node.kind);
    if (addsMany) return p.toFloat(leastNormal * elementCount(first.shape));
    const size = p.abs(viewOf(node));
    return p.where(p.lt(size, leastNormal), size, 0);
  }

  /** Roundings mostly cancel, so they grow as √n of the terms' size; equal terms add a drift. */
  private summation(sum: View, magnitude: View, terms: Input): Bound {
    const random = p.mul(magnitude, p.add(p.sqrt(terms), 2));
    const drift = p.mul(p.abs(sum), p.div(p.minimum(p.toFloat(terms), LONGEST_SEQUENTIAL_SUM), 4));
    const underflow = p.mul(p.toFloat(terms), ulp(floatFormats[this.accumulator], 0));
    return total(p.mul(p.add(random, drift), this.roundoff), underflow, this.rounding(sum, 1));
  }

  private boundOf(node: Node): Bound {
    const bounds = operandsOf(node).map((operand) => this.of(operand));
    const isExact = bounds.every((bound) => bound === null);
    switch (node.kind) {
      case "data":
      case "iota":
        return null;
      case "constant":
        return isFloat(node.dtype) ? this.constantBound(Number(node.value)) : null;
      case "cast":
        return this.castBound(node, bounds[0]);
      case "map":
        return total(
          isExact ? null : this.carriedThrough(node, bounds),
          isFloat(node.dtype)
            ? this.rounding(viewOf(node), roundoffs[node.fn] ?? LIBRARY_ROUNDOFFS)
            : null,
        );
      case "reduce":
      case "scan":
      case "scatter":
        return this.combinedBound(node);
      case "matmul":
        return this.matmulBound(node, bounds[0], bounds[1]);
      case "argsort":
        return bounds[0] && unboundedWhere(p.gt(p.sum(bounds[0], 1), 0));
      case "gather":
        return total(
          bounds[0] && p.take(bounds[0], node.index),
          bounds[1] && unboundedWhere(p.gt(bounds[1], 0)),
        );
      case "assemble": {
        const pieces = node.pieces.map(({ target }, i) => ({
          source: bounds[i] ?? p.toFloat(0),
          place: () => target,
        }));
        return isExact ? null : p.assemble(node.shape, "float64", 0, pieces);
      }
    }
  }

  /** Some kernels round a number argument to the tensor's dtype before they use it. */
  private constantBound(value: number): Bound {
    const errors = [this.storage, this.accumulator]
      .map((dtype) => Math.abs(roundToFormat(floatFormats[dtype], value) - value))
      .filter((error) => error > 0 && error < Infinity);
    return errors.length === 0 ? null : p.toFloat(Math.max(...errors));
  }

  private castBound(node: CastNode, bound: Bound): Bound {
    const { source, dtype } = node;
    const from = source.node.dtype;
    if (isFloat(dtype)) {
      if (!isFloat(from) && from !== "bool") return total(bound, this.integerRounding(source));
      if (!bound || !isFloat(from)) return bound;
      const format = floatFormats[dtype];
      const narrows = format.mantissaBits < floatFormats[from].mantissaBits;
      const step = p.mul(p.abs(p.toFloat(source)), ulp(format, 1));
      return narrows ? p.where(p.gt(bound, 0), p.add(bound, step), 0) : bound;
    }
    if (!isFloat(from)) return bound;
    if (dtype === "bool")
      return bound && p.toFloat(p.and(p.gt(bound, 0), p.le(p.abs(source), bound)));
    return bound && swing(p.trunc(source), source, bound, p.trunc);
  }

  /** The reference takes an integer to float64 exactly, where a kernel rounds it to float32. */
  private integerRounding(source: View): Bound {
    const exact = p.toFloat(source);
    return gap(p.convert(exact, this.accumulator), exact);
  }

  private carriedThrough(node: MapNode, bounds: Bound[]): Bound {
    const value = viewOf(node);
    const [a, b, c] = node.operands;
    const [first, second, third] = bounds;
    const any = total(...bounds) as View;
    switch (node.fn) {
      case "add":
      case "sub":
      case "neg":
      case "abs":
        return any;
      case "mul":
        return total(times(first, b), times(second, a), first && times(second, first));
      case "max":
      case "min":
        return p.maximum(first ?? 0, second ?? 0);
      case "select": {
        const chosen = p.where(a, second ?? p.toFloat(0), third ?? p.toFloat(0));
        const either = total(gap(b, c), second, third) as View;
        return first ? p.where(p.gt(first, 0), either, chosen) : chosen;
      }
      case "eq":
      case "ne":
      case "lt":
      case "le": {
        const distance = p.abs(p.sub(p.toFloat(a), p.toFloat(b)));
        return p.toFloat(p.and(p.gt(any, 0), p.le(distance, any)));
      }
    }
    if (!isFloat(a.node.dtype)) {
      return node.dtype === "bool" ? p.toFloat(p.gt(any, 0)) : unboundedWhere(p.gt(any, 0));
    }
    if (node.fn === "div") {
      const leastDivisor = p.maximum(p.sub(p.abs(b), second ?? 0), 0);
      return p.div(total(first, times(second, value)) as View, leastDivisor);
    }
    const swings = bounds.map((bound, i) => {
      const apply = (moved: View) => mapNode(node.fn, node.dtype, node.operands.with(i, moved));
      return bound && swing(value, node.operands[i], bound, apply);
    });
    return total(...swings);
  }

  /** Reductions, scans and scatters: each result combines some of the terms. */
  private combinedBound(node: FoldNode | ScatterNode): Bound {
    const value = viewOf(node);
    const terms = node.kind === "scatter" ? [node.base, node.updates] : [node.source];
    const combine = (fn: ScatterNode["fn"], each: (term: View) => Input): View => {
      const [first, second] = terms.map((term) => expand(p.toFloat(each(term)), term.shape));
      if (node.kind === "scatter") return p.put(fn, first, node.index, second);
      return viewOf({ ...node, fn: fn as FoldNode["fn"], dtype: "float64", source: first });
    };
    const carried = (fn: ScatterNode["fn"]) =>
      terms.some((term) => this.of(term)) ? combine(fn, (term) => this.of(term) ?? 0) : null;
    const indexBound = node.kind === "scatter" ? this.of(node.index) : null;
    const misplaced = indexBound && unboundedWhere(p.gt(p.sum(indexBound), 0));

    if (node.fn !== "sum" && node.fn !== "prod") {
      return total(misplaced, carried(node.fn === "assign" ? "assign" : "max"));
    }
    if (!isFloat(node.dtype)) return total(misplaced, carried("sum"));
    const count = node.kind === "reduce" ? node.source.shape[1] : combine("sum", () => 1);
    if (node.fn === "sum") {
      return total(misplaced, carried("sum"), this.summation(value, combine("sum", p.abs), count));
    }
    const enlarged = combine("prod", (term) => p.add(p.abs(term), this.of(term) ?? 0));
    const roundings = times(this.rounding(value, 1), count);
    return total(misplaced, gap(enlarged, p.abs(value)), roundings);
  }

  private matmulBound(node: MatmulNode, leftBound: Bound, rightBound: Bound): Bound {
    const [left, right] = [node.left, node.right].map((side) => p.abs(p.toFloat(side)));
    return total(
      leftBound && p.matmul(leftBound, right),
      rightBound && p.matmul(left, rightBound),
      isFloat(node.dtype)
        ? this.summation(viewOf(node), p.matmul(left, right), node.left.shape[2])
        : null,
    );
  }
}

/** For each result of a precise plan, a float64 bound on its error, or null where it is exact. */
export function allowancesOf(results: readonly View[], arithmetic: Arithmetic): Bound[] {
  const builder = new BoundBuilder(arithmetic);
  for (const node of schedule(results.map((result) => result.node))) builder.add(node);
  return results.map((result) => builder.of(result));
}
