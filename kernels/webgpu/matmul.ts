import type { ComputeDtype } from "../dtype";
import { denseLayout, type Shape } from "../layout";
import type { Commands } from "./commands";
import { reduce } from "./fold";
import {
  bitsType,
  Kernel,
  type Stored,
  type StoredView,
  WORKGROUP_SIZE,
  wordBytes,
} from "./kernel";
import { repeated } from "./movement";

/** A workgroup's threads form a square, and each computes a square of the tile. */
const THREADS_PER_SIDE = Math.sqrt(WORKGROUP_SIZE);
const OUTPUTS_PER_SIDE = 4;
const TILE = THREADS_PER_SIDE * OUTPUTS_PER_SIDE;
/** Products are summed in blocks of this many before they join the total, to keep it accurate. */
const DEPTH = 16;

/**
 * The inner dimension is cut into slices whose results are added as a tree. That bounds the error,
 * and a thread's loop iterations, which lavapipe silently ends after 65,535.
 */
export function planMatmul([, m, k]: Shape, [, , n]: Shape) {
  const tiled = Math.min(m, n) >= 16 && m * n >= 1024;
  const sliceLength = tiled ? 4096 : 256;
  return { tiled, sliceLength, slices: Math.ceil(k / sliceLength) };
}

/** Sums stay in the float unit, which passes on the NaNs and infinities that it loads. */
function arithmeticOf(dtype: ComputeDtype) {
  const isFloat = dtype === "float32";
  return {
    type: isFloat ? "f32" : bitsType(wordBytes(dtype)),
    fromBits: (value: string) => (isFloat ? `float(${value})` : value),
    toBits: (value: string) => (isFloat ? `bits(${value})` : value),
    add: (a: string, b: string) => (isFloat ? `${a} + ${b}` : `add_${dtype}(${a}, ${b})`),
    addProduct: (sum: string, a: string, b: string) =>
      isFloat ? `fma(${a}, ${b}, ${sum})` : `add_${dtype}(${sum}, mul_${dtype}(${a}, ${b}))`,
  };
}

interface Product {
  readonly dtype: ComputeDtype;
  readonly left: StoredView;
  readonly right: StoredView;
  /** [slices, batch, m, n] */
  readonly partial: Stored;
  readonly sliceLength: number;
  readonly slices: number;
}

/** Statements that name the sizes, and where the given matrix of `partial` takes its terms from. */
function prelude(kernel: Kernel, { left, right, sliceLength }: Product, matrix: string): string {
  const [batch, m, k] = left.shape;
  return /* wgsl */ `
    let size = ${kernel.vector([batch, m, right.shape[2], k])};
    let m = size.y;
    let n = size.z;
    let matrix = ${matrix};
    let left = ${kernel.vector([...left.strides, left.offset])};
    let right = ${kernel.vector([...right.strides, right.offset])};
    let left_start = left.w + matrix % size.x * left.x;
    let right_start = right.w + matrix % size.x * right.x;
    let first = matrix / size.x * ${sliceLength}u;
    let end = min(size.w, first + ${sliceLength}u);`;
}

/** A thread for each output: no barriers and no padding, which suits small and thin products. */
function multiplyDirectly(commands: Commands, product: Product): void {
  const { left, right } = product;
  const { type, fromBits, toBits, add, addProduct } = arithmeticOf(product.dtype);
  const kernel = new Kernel();
  const body = /* wgsl */ `
    ${prelude(kernel, product, "thread / (m * n)")}
    let row = left_start + thread / n % m * left.y;
    let column = right_start + thread % n * right.z;
    var total = ${type}();
    for (var block = first; block < end; block += ${DEPTH}u) {
      var sum = ${type}();
      for (var i = block; i < min(end, block + ${DEPTH}u); i++) {
        let a = ${fromBits(kernel.load(left.stored, "row + i * left.z"))};
        let b = ${fromBits(kernel.load(right.stored, "column + i * right.y"))};
        sum = ${addProduct("sum", "a", "b")};
      }
      total = ${add("total", "sum")};
    }
    ${kernel.output(product.partial)}[thread] = ${toBits("total")};`;
  const [batch, m, k] = left.shape;
  const threads = product.slices * batch * m * right.shape[2];
  commands.forEachThread(kernel, threads, 16 * Math.min(k, product.sliceLength), body);
}

function unrolled(count: number, statement: (i: number) => string): string {
  return Array.from({ length: count }, (_, i) => statement(i)).join("\n");
}

function multiplyInTiles(commands: Commands, product: Product): void {
  const { left, right } = product;
  const { type, fromBits, toBits, add, addProduct } = arithmeticOf(product.dtype);
  const [batch, m, k] = left.shape;
  const tilesDown = Math.ceil(m / TILE);
  const tilesAcross = Math.ceil(right.shape[2] / TILE);
  const kernel = new Kernel();
  const output = kernel.output(product.partial);
  // Padding spreads a tile's columns over the banks of workgroup memory, where 16 KB leaves room.
  const pitch = product.partial.itemBytes === 8 ? TILE : TILE + 1;

  const eachOutput = (statement: (row: number, column: number) => string) =>
    unrolled(OUTPUTS_PER_SIDE, (row) =>
      unrolled(OUTPUTS_PER_SIDE, (column) => statement(row, column)),
    );
  // Neighbouring threads load along whichever dimension is closer together in memory.
  const loadTile = (
    name: string,
    view: StoredView,
    sideDim: number,
    corner: string,
    size: string,
  ) => {
    const alongDepth = kernel.number(
      Number(Math.abs(view.strides[3 - sideDim]) < Math.abs(view.strides[sideDim])),
    );
    const [sideStride, depthStride] = sideDim === 1 ? "yz" : "zy";
    const position = `${name}_start + (${corner} + side) * ${name}.${sideStride} + (block + depth) * ${name}.${depthStride}`;
    return unrolled(
      (TILE * DEPTH) / WORKGROUP_SIZE,
      (i) => /* wgsl */ `{
      let item = local + ${i * WORKGROUP_SIZE}u;
      let side = select(item % ${TILE}u, item / ${DEPTH}u, ${alongDepth} == 1u);
      let depth = select(item / ${TILE}u, item % ${DEPTH}u, ${alongDepth} == 1u);
      var value = ${type}();
      if ((${corner} + side < ${size}) & (block + depth < end)) {
        value = ${fromBits(kernel.load(view.stored, position))};
      }
      ${name}_tile[depth * ${pitch}u + side] = value;
    }`,
    );
  };

  const body = /* wgsl */ `
    let tiles = ${kernel.vector([tilesDown, tilesAcross])};
    ${prelude(kernel, product, "group / (tiles.x * tiles.y)")}
    let top = group / tiles.y % tiles.x * ${TILE}u;
    let edge = group % tiles.y * ${TILE}u;
    let y = local / ${THREADS_PER_SIDE}u;
    let x = local % ${THREADS_PER_SIDE}u;
    ${eachOutput((r, c) => `var total${r}_${c} = ${type}();`)}
    for (var block = first; block < end; block += ${DEPTH}u) {
      ${loadTile("left", left, 1, "top", "m")}
      ${loadTile("right", right, 2, "edge", "n")}
      workgroupBarrier();
      ${eachOutput((r, c) => `var sum${r}_${c} = ${type}();`)}
      for (var line = 0u; line < ${DEPTH * pitch}u; line += ${pitch}u) {
        ${unrolled(OUTPUTS_PER_SIDE, (i) => `let a${i} = left_tile[line + y + ${i * THREADS_PER_SIDE}u];`)}
        ${unrolled(OUTPUTS_PER_SIDE, (i) => `let b${i} = right_tile[line + x + ${i * THREADS_PER_SIDE}u];`)}
        ${eachOutput((r, c) => `sum${r}_${c} = ${addProduct(`sum${r}_${c}`, `a${r}`, `b${c}`)};`)}
      }
      ${eachOutput((r, c) => `total${r}_${c} = ${add(`total${r}_${c}`, `sum${r}_${c}`)};`)}
      workgroupBarrier();
    }
    ${eachOutput(
      (r, c) => /* wgsl */ `{
      let row = top + y + ${r * THREADS_PER_SIDE}u;
      let column = edge + x + ${c * THREADS_PER_SIDE}u;
      if ((row < m) & (column < n)) {
        ${output}[(matrix * m + row) * n + column] = ${toBits(`total${r}_${c}`)};
      }
    }`,
    )}`;
  const tiles = /* wgsl */ `
    var<workgroup> left_tile: array<${type}, ${DEPTH * pitch}>;
    var<workgroup> right_tile: array<${type}, ${DEPTH * pitch}>;`;
  const groups = product.slices * batch * tilesDown * tilesAcross;
  const workPerTerm = product.partial.itemBytes === 8 ? 16 : 1;
  const work = TILE * TILE * Math.min(k, product.sliceLength) * workPerTerm;
  commands.forEachGroup(kernel, groups, work, kernel.shader(body, tiles));
}

export function matmul(
  commands: Commands,
  dtype: ComputeDtype,
  left: StoredView,
  right: StoredView,
): Stored {
  const count = left.shape[0] * left.shape[1] * right.shape[2];
  const { tiled, sliceLength, slices } = planMatmul(left.shape, right.shape);
  if (slices === 0) return repeated(commands, dtype, 0, count);
  const partial = commands.allocate(slices * count, wordBytes(dtype));
  const multiply = tiled ? multiplyInTiles : multiplyDirectly;
  multiply(commands, { dtype, left, right, partial, sliceLength, slices });
  if (slices === 1) return partial;
  const result = reduce(
    commands,
    { fn: "sum", dtype },
    { stored: partial, ...denseLayout([1, slices, count]) },
  );
  commands.release(partial);
  return result;
}
