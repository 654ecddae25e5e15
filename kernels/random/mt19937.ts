export const BLOCK_WORDS = 624;

const MIDDLE_DISTANCE = 397;
const TWIST_MATRIX = 0x9908b0df | 0;
const SEED_MULTIPLIER = 1812433253;

function twisted(word: number, following: number, middle: number): number {
  const joined = (word & 0x80000000) | (following & 0x7fffffff);
  return middle ^ (joined >>> 1) ^ (-(joined & 1) & TWIST_MATRIX);
}

function tempered(word: number): number {
  let mixed = word ^ (word >>> 11);
  mixed ^= (mixed << 7) & 0x9d2c5680;
  mixed ^= (mixed << 15) & 0xefc60000;
  return (mixed ^ (mixed >>> 18)) >>> 0;
}

/** The 32-bit Mersenne Twister. Its state is a block of words, and how many of them are used. */
export class Mt19937 {
  private constructor(
    private readonly block: Int32Array,
    public used: number,
  ) {}

  /** Only the low 32 bits of the seed count, as in PyTorch. */
  static seeded(seed: bigint): Mt19937 {
    const block = new Int32Array(BLOCK_WORDS);
    block[0] = Number(BigInt.asIntN(32, seed));
    for (let i = 1; i < BLOCK_WORDS; i++) {
      block[i] = Math.imul(SEED_MULTIPLIER, block[i - 1] ^ (block[i - 1] >>> 30)) + i;
    }
    return new Mt19937(block, BLOCK_WORDS);
  }

  clone(): Mt19937 {
    return new Mt19937(this.block.slice(), this.used);
  }

  /** The first two state words, which tell the blocks of one seed apart. */
  blockId(): [number, number] {
    return [this.block[0] >>> 0, this.block[1] >>> 0];
  }

  nextBlock(): void {
    const { block } = this;
    const wrap = BLOCK_WORDS - MIDDLE_DISTANCE;
    const last = BLOCK_WORDS - 1;
    for (let i = 0; i < last; i++) {
      const middle = i < wrap ? i + MIDDLE_DISTANCE : i - wrap;
      block[i] = twisted(block[i], block[i + 1], block[middle]);
    }
    block[last] = twisted(block[last], block[0], block[last - wrap]);
    this.used = 0;
  }

  nextWord(): number {
    if (this.used === BLOCK_WORDS) this.nextBlock();
    return tempered(this.block[this.used++]);
  }
}
