/** Philox4x32-10 in uint32 primitives, spread over threads as PyTorch's CUDA kernels spread it. */
import type { View } from "../../kernels/primitives";
import type { Primitives } from "../ops/lowering/builder";
import { narrow, select } from "../ops/lowering/views";
import type { PhiloxStream } from "./source";

export type Words = readonly [View, View, View, View];

const ROUNDS = 10;
const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57];
const KEY_STEPS = [0x9e3779b9, 0xbb67ae85];

const THREADS_PER_BLOCK = 256;
const BLOCKS_PER_MULTIPROCESSOR = 8;
const WORDS_PER_CALL = 4;

/** Seeds and counters enter as data, so that one compiled kernel serves every draw. */
export function hostWords(words: readonly number[], p: Primitives): View {
  return p.data("uint32", [words.length], new Uint8Array(Uint32Array.from(words).buffer));
}

function philox(counter: Words, seed: bigint, p: Primitives): Words {
  const seedWords = hostWords([Number(BigInt.asUintN(32, seed)), Number(seed >> 32n)], p);
  let words = counter;
  for (let round = 0; round < ROUNDS; round++) {
    const key = KEY_STEPS.map((step, i) => p.add(select(seedWords, 0, i), (step * round) >>> 0));
    const [a, b, c, d] = words;
    words = [
      p.xor(p.xor(p.mulhi(c, MULTIPLIERS[1]), b), key[0]),
      p.mul(c, MULTIPLIERS[1]),
      p.xor(p.xor(p.mulhi(a, MULTIPLIERS[0]), d), key[1]),
      p.mul(a, MULTIPLIERS[0]),
    ];
  }
  return words;
}

/** A counter's low half counts a thread's calls, and its high half is the thread. */
function counters(firstCall: number, calls: number, threads: number, p: Primitives): Words {
  const numbers = Array.from({ length: calls }, (_, i) => firstCall + i);
  const low = numbers.map((call) => call % 2 ** 32);
  const high = numbers.map((call) => Math.floor(call / 2 ** 32));
  const column = (words: number[]) => p.reshape(hostWords(words, p), [calls, 1]);
  return [column(low), column(high), p.cast(p.iota(threads), "uint32"), p.cast(0, "uint32")];
}

/** The next words of each thread, for kernels with a grid of their own. It does not advance. */
export function firstCallOfThreads(stream: PhiloxStream, threads: number, p: Primitives): View[] {
  const counter = counters(stream.offset / WORDS_PER_CALL, 1, threads, p);
  return philox(counter, stream.seed, p).map((words) => p.flatten(words));
}

/**
 * `count` values, where `transform` makes `perCall` of them from the four words of one call.
 * With T threads, value v of call c in thread t is element t + T·(perCall·c + v).
 */
export function drawPhilox(
  stream: PhiloxStream,
  { count, perCall }: { count: number; perCall: number },
  transform: (words: Words) => readonly View[],
  p: Primitives,
): View {
  const mostBlocks = stream.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
  const threads = THREADS_PER_BLOCK * Math.min(Math.ceil(count / THREADS_PER_BLOCK), mostBlocks);
  const calls = Math.ceil(count / (threads * perCall));
  const counter = counters(stream.offset / WORDS_PER_CALL, calls, Math.min(threads, count), p);
  stream.offset += calls * WORDS_PER_CALL;

  const values = transform(philox(counter, stream.seed, p)).slice(0, Math.ceil(count / threads));
  if (values.length === 1) return p.flatten(values[0]);
  const whole = p.assemble(
    [calls, values.length, threads],
    values[0].node.dtype,
    0,
    values.map((source, i) => ({ source, place: (layout) => select(layout, 1, i) })),
  );
  return narrow(p.flatten(whole), 0, 0, count);
}
