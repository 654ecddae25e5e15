import { dtypes } from "../dtype";
import { type Launch, type Operand, startOf } from "./operands";

/** The tile of assembly/matmul.ts. */
const TILE_ROWS = 4;
const TILE_BYTES = 32;
/** Each block of k is summed from zero and then added, which also keeps long sums accurate. */
const BLOCK_DEPTH = 256;
/** A packed block of the right operand stays in a 512 KiB L2 cache while all rows pass it. */
const RIGHT_BLOCK_BYTES = 2 ** 18;
const BLOCK_ROWS = 64;

/** The blocks are driven from here because V8 only switches to optimised code between calls. */
export function matmul(launch: Launch, out: number, left: Operand, right: Operand): void {
  const { kernels, dtypeCodes } = launch.instance;
  const size = dtypes[left.dtype].bytes;
  const [batch, m, k] = left.shape;
  const n = right.shape[2];
  const [leftBatch, leftRow, leftStep] = left.strides.map((stride) => stride * size);
  const [rightBatch, rightRow, rightStep] = right.strides.map((stride) => stride * size);
  const blockDepth = Math.min(k, BLOCK_DEPTH);
  const tileColumns = TILE_BYTES / size;
  const tiles = Math.min(
    Math.ceil(n / tileColumns),
    Math.floor(RIGHT_BLOCK_BYTES / (blockDepth * TILE_BYTES)),
  );
  const blockColumns = tiles * tileColumns;
  const packedLeft = launch.temporary(BLOCK_ROWS * blockDepth * size);
  const packedRight = launch.temporary(blockColumns * blockDepth * size);

  const multiplyBlock = (matrix: number, column: number, step: number): void => {
    const columns = Math.min(blockColumns, n - column);
    const depth = Math.min(blockDepth, k - step);
    const rightStart = startOf(right) + matrix * rightBatch + step * rightRow + column * rightStep;
    kernels.pack(size, packedRight, tileColumns, rightStart, columns, rightStep, depth, rightRow);
    for (let row = 0; row < m; row += BLOCK_ROWS) {
      const rows = Math.min(BLOCK_ROWS, m - row);
      const leftStart = startOf(left) + matrix * leftBatch + row * leftRow + step * leftStep;
      kernels.pack(size, packedLeft, TILE_ROWS, leftStart, rows, leftRow, depth, leftStep);
      const target = out + ((matrix * m + row) * n + column) * size;
      kernels.multiplyPacked(
        dtypeCodes[left.dtype],
        target,
        n * size,
        packedLeft,
        rows,
        packedRight,
        columns,
        depth,
        Number(step > 0),
      );
    }
  };

  for (let matrix = 0; matrix < batch; matrix++) {
    for (let column = 0; column < n; column += blockColumns) {
      for (let step = 0; step < k; step += blockDepth) multiplyBlock(matrix, column, step);
    }
  }
}
