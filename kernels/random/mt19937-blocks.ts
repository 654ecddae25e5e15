/** Finds where in a seed's stream a block lies, so that a state need not hold all 624 words. */
import { Mt19937 } from "./mt19937";

type BlockId = readonly [number, number];

/** Rebuilding a block from the checkpoint before it takes under a millisecond. */
const BLOCKS_PER_CHECKPOINT = 256;
const CACHED_SEEDS = 8;

/** The blocks of one seed that have been walked so far. Block 0 is the one that seeding gives. */
export class BlockIndex {
  private readonly frontier: Mt19937;
  private readonly checkpoints: Mt19937[] = [];
  private ids = new Uint32Array(2 * BLOCKS_PER_CHECKPOINT);
  private length = 0;
  private lastFound = 0;

  constructor(seed: bigint) {
    this.frontier = Mt19937.seeded(seed);
  }

  /** The block's number, or null if it is not among those walked, nor the first `limit`. */
  find([first, second]: BlockId, limit: number): number | null {
    const matches = (at: number) => this.ids[2 * at] === first && this.ids[2 * at + 1] === second;
    // States are mostly asked for in the order of the run, so start from the last answer.
    for (let step = 0; step < this.length; step++) {
      const at = (this.lastFound + step) % this.length;
      if (matches(at)) return (this.lastFound = at);
    }
    while (this.length < limit) {
      this.extend();
      if (matches(this.length - 1)) return (this.lastFound = this.length - 1);
    }
    return null;
  }

  /** A generator in a block that `find` gave, with `used` of its words gone. */
  generatorAt(block: number, used: number): Mt19937 {
    const twister = this.checkpoints[Math.floor(block / BLOCKS_PER_CHECKPOINT)].clone();
    for (let left = block % BLOCKS_PER_CHECKPOINT; left > 0; left--) twister.nextBlock();
    twister.used = used;
    return twister;
  }

  private extend(): void {
    if (this.length % BLOCKS_PER_CHECKPOINT === 0) this.checkpoints.push(this.frontier.clone());
    if (2 * this.length === this.ids.length) {
      const grown = new Uint32Array(2 * this.ids.length);
      grown.set(this.ids);
      this.ids = grown;
    }
    this.ids.set(this.frontier.blockId(), 2 * this.length++);
    this.frontier.nextBlock();
  }
}

/** The least recently used comes first. */
const indexes = new Map<bigint, BlockIndex>();

export function blocksOf(seed: bigint): BlockIndex {
  const index = indexes.get(seed) ?? new BlockIndex(seed);
  indexes.delete(seed);
  indexes.set(seed, index);
  const [oldest] = indexes.keys();
  if (indexes.size > CACHED_SEEDS) indexes.delete(oldest);
  return index;
}
