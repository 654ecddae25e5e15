/** NumPy's advanced indexing, as in `x[rows, :, mask]`. */
import { elementCount, sameShape, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse, NotSupported } from "../call";
import type { Tensor } from "../tensor";
import type { Builder } from "./builder";
import { alongDim, checkedIndex, coordinatesAt, nonzeroPositions, positionsAt } from "./positions";
import { broadcastShapes, expand, formatShape } from "./views";

/** Null stands for `:`. */
type Indices = readonly (Tensor | null)[];

function isMask(index: Tensor): boolean {
  return index.dtype === "bool" || index.dtype === "uint8";
}

function maskCoordinates(mask: Tensor, covered: Shape, p: Builder): View[] {
  if (mask.shape.length === 0) throw new NotSupported("op", "The engine takes no 0-d mask.");
  if (!sameShape(mask.shape, covered)) {
    throw new Misuse(
      `the mask has the shape ${formatShape(mask.shape)}, but the dimensions that it indexes ` +
        `have ${formatShape(covered)}: they must match`,
    );
  }
  return coordinatesAt(covered, nonzeroPositions(mask, p), p);
}

/** One entry for each dimension of `shape`. */
function indexByDim(shape: Shape, indices: Indices, p: Builder): (View | null)[] {
  const widths = indices.map((index) => (index && isMask(index) ? index.shape.length : 1));
  const named = widths.reduce((sum, width) => sum + width, 0);
  if (named > shape.length) {
    throw new Misuse(`${named} indices are too many for a tensor of ${shape.length} dimensions`);
  }
  const byDim: (View | null)[] = [];
  for (const index of indices) {
    const dim = byDim.length;
    if (!index) byDim.push(null);
    else if (!isMask(index)) byDim.push(checkedIndex(index, shape[dim], "from the end", p));
    else byDim.push(...maskCoordinates(index, shape.slice(dim, dim + index.shape.length), p));
  }
  return shape.map((_, dim) => byDim[dim] ?? null);
}

/** The positions that the indices pick in a tensor of `shape`, in the shape of the result. */
export function indexedPositions(shape: Shape, indices: Indices, builder: Builder): View {
  const bounds: Parameters<Builder["require"]>[] = [];
  const p: Builder = Object.create(builder);
  p.require = (...bound) => bounds.push(bound);

  const byDim = indexByDim(shape, indices, p);
  const indexed = byDim.flatMap((index, dim) => (index ? [dim] : []));
  const whole = byDim.flatMap((index, dim) => (index ? [] : [dim]));
  if (indexed.length === 0) throw new Misuse("it needs at least one index tensor");
  const block = broadcastShapes(byDim.flatMap((index) => (index ? [index.shape] : [])));

  // The indices' shape takes their place if they are neighbours, and otherwise goes first.
  const areNeighbours = indexed[indexed.length - 1] - indexed[0] === indexed.length - 1;
  const before = areNeighbours ? indexed[0] : 0;
  const result = whole.map((dim) => shape[dim]).toSpliced(before, 0, ...block);
  const trailing = whole.slice(before).map(() => 1);
  const coordinates = byDim.map((index, dim) => {
    if (index) return p.reshape(index, [...index.shape, ...trailing]);
    const place = whole.indexOf(dim);
    const at = place < before ? place : place + block.length;
    return alongDim(p.iota(shape[dim]), at, result.length);
  });

  // PyTorch checks only the indices that it uses.
  if (elementCount(result) > 0) bounds.forEach((bound) => builder.require(...bound));
  return expand(positionsAt(shape, coordinates, p), result);
}
