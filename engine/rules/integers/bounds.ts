/** How far an integer op's exact result can lie from zero. An op that is not listed cannot wrap. */
import { elementCount } from "../../../kernels/layout";
import type { Op, Trace } from "../../trace/trace";
import { argumentRange, numberIn, plainName, type Range } from "./ranges";

type Bound = (operand: (position: number) => Range, op: Op) => Range;

const point = (value: number): Range => ({ min: value, max: value });
const plus = (a: Range, b: Range): Range => ({ min: a.min + b.min, max: a.max + b.max });
const size = ({ min, max }: Range): number => Math.max(-min, max);
const within = (limit: number): Range => ({ min: -limit, max: limit });
const alpha = (op: Op): number => numberIn(op.kwargs.alpha) ?? 1;

function times(a: Range, b: Range): Range {
  const corners = [a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max];
  return { min: Math.min(...corners), max: Math.max(...corners) };
}

/** No element of the result has more terms than the largest input has elements. */
function termsOf(op: Op): number {
  return op.inputs.reduce((most, { shape }) => Math.max(most, elementCount(shape)), 1);
}

function total(term: Range, op: Op): Range {
  return times(term, { min: 0, max: termsOf(op) });
}

function power(base: Range, exponent: number): Range {
  const limit = Math.max(1, size(base)) ** exponent;
  return base.min < 0 ? within(limit) : { min: 0, max: limit };
}

const sum: Bound = (x, op) => total(x(0), op);
const product: Bound = (x, op) => power(x(0), termsOf(op));
const contraction: Bound = (x, op) => total(times(x(0), x(1)), op);
const biased: Bound = (x, op) => plus(x(0), total(times(x(1), x(2)), op));
const scattered: Bound = (x, op) => plus(x(0), total(times(x(3), point(alpha(op))), op));

const bounds: Record<string, Bound | undefined> = {
  add: (x, op) => plus(x(0), times(x(1), point(alpha(op)))),
  sub: (x, op) => plus(x(0), times(x(1), point(-alpha(op)))),
  rsub: (x, op) => plus(x(1), times(x(0), point(-alpha(op)))),
  mul: (x) => times(x(0), x(1)),
  neg: (x) => times(x(0), point(-1)),
  abs: (x) => ({ min: 0, max: size(x(0)) }),
  pow: (x) => power(x(0), x(1).max),
  lshift: (x) => times(x(0), { min: 1, max: 2 ** x(1).max }),
  addcmul: (x, op) => plus(x(0), times(times(x(1), x(2)), point(numberIn(op.kwargs.value) ?? 1))),
  arange: (x) => ({ min: Math.min(0, x(0).min), max: Math.max(x(0).max, x(1).max) - 1 }),
  sum,
  cumsum: sum,
  prod: product,
  cumprod: product,
  mm: contraction,
  bmm: contraction,
  mv: contraction,
  dot: contraction,
  convolution: (x, op) => plus(x(2), contraction(x, op)),
  addmm: biased,
  baddbmm: biased,
  index_add: scattered,
  scatter_add: scattered,
  index_put: (x, op) => (op.args[3] === true ? plus(x(0), total(x(2), op)) : x(0)),
  to_copy: (x) => x(0),
  copy: (x) => x(1),
};

export function boundOf(trace: Trace, op: Op): Range | null {
  const operand = (position: number) => argumentRange(trace, op.args[position]);
  return bounds[plainName(op)]?.(operand, op) ?? null;
}
