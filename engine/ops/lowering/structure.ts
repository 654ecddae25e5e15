import type { Dtype } from "../../../kernels/dtype";
import {
  denseLayout,
  elementCount,
  type Layout,
  reshapedLayout,
  type Shape,
} from "../../../kernels/layout";
import type { Combiner, ScatterNode, View } from "../../../kernels/primitives";
import { Misuse, type Scalar } from "../call";
import { type Conversions, elementOf, type Loaded, viewOf } from "./casts";
import {
  allDims,
  broadcastShapes,
  expand,
  inferShape,
  moveDim,
  permute,
  reducedDims,
  transpose,
  wrapDim,
} from "./views";

/** The same elements in a dense buffer of their own. */
export function copyOf(source: View): View {
  return viewOf({ kind: "cast", dtype: source.node.dtype, shape: source.shape, source });
}

type Dims = number | readonly number[] | null;

/** The primitives that move or combine elements. */
export function structure({ cast, load }: Conversions) {
  /** The shape may hold one -1. */
  function reshape(x: View, wanted: Shape): Loaded {
    const loaded = load(x);
    const shape = inferShape(wanted, elementCount(x.shape));
    const layout = reshapedLayout(loaded, shape);
    if (layout) return { node: loaded.node, shape, strides: layout.strides, offset: layout.offset };
    return { node: copyOf(loaded).node, ...denseLayout(shape) } as Loaded;
  }

  const flatten = (x: View): Loaded => reshape(x, [elementCount(x.shape)]);
  const numeric = (x: View): Loaded => (x.node.dtype === "bool" ? cast(x, "int32") : load(x));

  /** [outer, n, inner] around the dimensions from `first` up to `end`. */
  function around(x: View, first: number, end: number): Loaded {
    const parts = [x.shape.slice(0, first), x.shape.slice(first, end), x.shape.slice(end)];
    return reshape(numeric(x), parts.map(elementCount));
  }

  /** Keeps the reduced dimensions with size 1. With no dimensions named, it reduces all. */
  const reducer =
    (fn: Combiner) =>
    (x: View, named: Dims = null): Loaded => {
      const dims = reducedDims(x, named);
      const kept = allDims(x).filter((dim) => !dims.includes(dim));
      const isOneRun = dims.length > 0 && dims[dims.length - 1] - dims[0] === dims.length - 1;
      const source = isOneRun
        ? around(x, dims[0], dims[0] + dims.length)
        : around(permute(x, [...kept, ...dims]), kept.length, x.shape.length);
      const [outer, n, inner] = source.shape;
      if (n === 0 && (fn === "max" || fn === "min")) {
        throw new Misuse(`the ${fn} over no elements is undefined: check for an empty tensor`);
      }
      const { dtype } = source.node;
      const reduced = viewOf({ kind: "reduce", fn, dtype, shape: [outer, inner], source });
      const shape = x.shape.map((size, dim) => (dims.includes(dim) ? 1 : size));
      return reshape(reduced, shape);
    };

  function scan(fn: Combiner, x: View, at: number): Loaded {
    const dim = wrapDim(at, x.shape.length);
    const source = around(x, dim, dim + 1);
    const { dtype } = source.node;
    return reshape(viewOf({ kind: "scan", fn, dtype, shape: source.shape, source }), x.shape);
  }

  /** Stable, as int32. */
  function argsort(x: View, dim: number, descending: boolean): Loaded {
    const moved = moveDim(numeric(x), dim, -1);
    const source = reshape(moved, [
      elementCount(moved.shape.slice(0, -1)),
      moved.shape.at(-1) ?? 1,
    ]);
    const node = {
      kind: "argsort",
      dtype: "int32",
      shape: source.shape,
      source,
      descending,
    } as const;
    return moveDim(reshape(viewOf(node), moved.shape), -1, dim);
  }

  /** Both have one type and at least two dimensions. Those before the last two broadcast. */
  function matmul(a: View, b: View): Loaded {
    const [m, k] = a.shape.slice(-2);
    const [inner, n] = b.shape.slice(-2);
    if (k !== inner) {
      throw new Misuse(
        `the shapes cannot be multiplied (${m}x${k} and ${inner}x${n}): the first one's ` +
          `columns must equal the second one's rows`,
      );
    }
    const batch = broadcastShapes([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
    const count = elementCount(batch);
    const left = reshape(expand(numeric(a), [...batch, m, k]), [count, m, k]);
    const right = reshape(expand(numeric(b), [...batch, k, n]), [count, k, n]);
    const { dtype } = left.node;
    const product = viewOf({ kind: "matmul", dtype, shape: [count, m, n], left, right });
    return reshape(product, [...batch, m, n]);
  }

  /** `x` by row-major position, in the shape of `positions`. Outside `x` it gives 0. */
  function take(x: View, positions: View): Loaded {
    const source = flatten(x);
    const index = cast(positions, "int32");
    return viewOf({ kind: "gather", dtype: source.node.dtype, shape: index.shape, source, index });
  }

  /** `x` with `values` combined in at row-major positions. Those outside `x` are skipped. */
  function put(fn: ScatterNode["fn"], x: View, positions: View, values: View): Loaded {
    const base = flatten(fn === "assign" ? x : numeric(x));
    const { dtype } = base.node;
    const index = flatten(cast(positions, "int32"));
    const updates = flatten(expand(cast(values, dtype), positions.shape));
    const node = { kind: "scatter", fn, dtype, shape: base.shape, base, index, updates } as const;
    return reshape(viewOf(node), x.shape);
  }

  /** A tensor of `fill`, with each piece copied to the part that its `place` picks. */
  function assemble(
    shape: Shape,
    dtype: Dtype,
    fill: Scalar,
    placed: readonly { source: View; place(whole: Layout): Layout }[],
  ): Loaded {
    const compute = cast(fill, dtype).node.dtype;
    const pieces = placed.map(({ source, place }) => {
      const target = place(denseLayout(shape));
      return { source: expand(cast(source, dtype), target.shape), target };
    });
    return viewOf({
      kind: "assemble",
      dtype: compute,
      shape,
      fill: elementOf(fill, compute),
      pieces,
    });
  }

  return {
    reshape,
    flatten,
    sum: reducer("sum"),
    prod: reducer("prod"),
    max: reducer("max"),
    min: reducer("min"),
    scan,
    argsort,
    matmul,
    /** `a` by the transpose of `b`. */
    matmulTransposed: (a: View, b: View): Loaded => matmul(a, transpose(b, -1, -2)),
    take,
    put,
    assemble,
    /** 0, 1, 2, … as int32. */
    iota: (length: number): Loaded => viewOf({ kind: "iota", dtype: "int32", shape: [length] }),
    /** Bytes from the host, in row-major order. */
    data: (dtype: Dtype, shape: Shape, bytes: Uint8Array): Loaded =>
      load(viewOf({ kind: "data", dtype, shape, read: () => bytes })),
  };
}
