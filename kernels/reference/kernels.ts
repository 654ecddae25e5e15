/** The primitives on dense row-major values. No kernel changes its operands. */
import type { Element, Elements } from "../elements";
import { elementCount } from "../layout";
import type {
  ArgsortNode,
  FoldNode,
  GatherNode,
  MapNode,
  MatmulNode,
  ScatterNode,
} from "../primitives";
import type { ComputeDtype } from "../dtype";
import { operation } from "./functions";
import { createTotals } from "./totals";
import { whole, workspace } from "./values";

export function iota(length: number): Elements {
  const result = new Float64Array(length);
  for (let i = 0; i < length; i++) result[i] = i;
  return result;
}

export function map(node: MapNode, [a, b = a, c]: Elements[]): Elements {
  const result = workspace(node.dtype, elementCount(node.shape));
  if (node.fn === "select") {
    for (let i = 0; i < result.length; i++) result[i] = a[i] ? b[i] : c[i];
    return result;
  }
  const apply = operation(node.fn, node.operands[0].node.dtype as ComputeDtype);
  for (let i = 0; i < result.length; i++) result[i] = apply(a[i], b[i]);
  return result;
}

export function fold({ kind, fn, dtype, shape, source }: FoldNode, values: Elements): Elements {
  const [outer, n, inner] = source.shape;
  const initial = workspace(dtype, outer * inner);
  const identity = whole(dtype, fn === "prod" ? 1 : 0);
  const startsFromFirst = n > 0 && (fn === "max" || fn === "min");
  for (let at = 0; at < initial.length; at++) {
    const first = Math.floor(at / inner) * n * inner + (at % inner);
    initial[at] = startsFromFirst ? values[first] : identity;
  }
  const totals = createTotals(fn, dtype, initial);
  const result = workspace(dtype, elementCount(shape));
  let position = 0;
  for (let o = 0; o < outer; o++) {
    for (let step = 0; step < n; step++) {
      for (let at = o * inner; at < (o + 1) * inner; at++, position++) {
        totals.combine(at, values[position]);
        if (kind === "scan") result[position] = totals.get(at);
      }
    }
  }
  if (kind === "reduce") for (let at = 0; at < result.length; at++) result[at] = totals.get(at);
  return result;
}

function ascending(a: Element, b: Element): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

export function argsort({ source, descending }: ArgsortNode, values: Elements): Elements {
  const n = source.shape[1];
  const direction = descending ? -1 : 1;
  const result = new Float64Array(values.length);
  for (let start = 0; start < values.length; start += n) {
    const order = Array.from({ length: n }, (_, i) => i);
    order.sort((i, j) => direction * ascending(values[start + i], values[start + j]));
    result.set(order, start);
  }
  return result;
}

export function matmul(node: MatmulNode, left: Elements, right: Elements): Elements {
  const [batch, m, n] = node.shape;
  const k = node.left.shape[2];
  const multiply = operation("mul", node.dtype);
  const result = workspace(node.dtype, batch * m * n);
  const totals = createTotals("sum", node.dtype, result);
  for (let row = 0; row < batch * m; row++) {
    const matrix = Math.floor(row / m) * k * n;
    for (let step = 0; step < k; step++) {
      const factor = left[row * k + step];
      for (let column = 0; column < n; column++) {
        totals.combine(row * n + column, multiply(factor, right[matrix + step * n + column]));
      }
    }
  }
  for (let at = 0; at < result.length; at++) result[at] = totals.get(at);
  return result;
}

export function gather({ dtype }: GatherNode, source: Elements, index: Elements): Elements {
  const result = workspace(dtype, index.length);
  for (let i = 0; i < index.length; i++) {
    const at = index[i] as number;
    if (at >= 0 && at < source.length) result[i] = source[at];
  }
  return result;
}

export function scatter({ fn, dtype }: ScatterNode, [base, index, updates]: Elements[]): Elements {
  const result = workspace(dtype, base.length);
  for (let at = 0; at < base.length; at++) result[at] = base[at];
  const totals = createTotals(fn, dtype, result);
  for (let i = 0; i < index.length; i++) {
    const at = index[i] as number;
    if (at >= 0 && at < base.length) totals.combine(at, updates[i]);
  }
  for (let at = 0; at < base.length; at++) result[at] = totals.get(at);
  return result;
}
