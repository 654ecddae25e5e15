/** `randperm`, as PyTorch draws it on each device. */
import type { View } from "../../kernels/primitives";
import type { Primitives } from "../ops/lowering/builder";
import { zerosOf } from "../ops/lowering/positions";
import { drawBelow } from "./integers";
import { firstCallOfThreads } from "./philox";
import type { Mt19937Stream, PhiloxStream, Stream } from "./source";

/** CUDA's sort keys have enough bits to be all different this often. */
const CHANCE_OF_NO_TIE = 0.9;

function shuffledOnHost({ twister }: Mt19937Stream, n: number, p: Primitives): View {
  const order = new Int32Array(n).map((_, i) => i);
  for (let i = 0; i < n - 1; i++) {
    const other = i + (twister.nextWord() % (n - i));
    [order[i], order[other]] = [order[other], order[i]];
  }
  return p.data("int32", [n], new Uint8Array(order.buffer));
}

/**
 * Where each place gets its element from, once the thread at the start of each run of equal keys
 * has shuffled that run from its end. One call's words serve a run of five: longer ones are
 * rarer than one draw in a billion.
 */
function tieBreaks(stream: PhiloxStream, sortedKeys: View, p: Primitives): View {
  const [n] = sortedKeys.shape;
  const places = p.iota(n);
  const continuesRun = p.eq(sortedKeys, p.take(sortedKeys, p.sub(places, 1)));
  const start = p.scan("max", p.where(continuesRun, 0, places), 0);
  const length = p.take(p.put("sum", zerosOf([n], p), start, p.cast(1, "int32")), start);
  const words = firstCallOfThreads(stream, n, p);
  stream.offset += 4 * Math.ceil(n / 4);
  let at = p.sub(places, start);
  for (let swap = words.length - 1; swap >= 0; swap--) {
    const choices = p.maximum(p.sub(length, swap), 1);
    const last = p.sub(choices, 1);
    const picked = p.cast(p.rem(p.take(words[swap], start), p.cast(choices, "uint32")), "int32");
    at = p.where(p.eq(at, last), picked, p.where(p.eq(at, picked), last, at));
  }
  return p.add(start, at);
}

function sortedByRandomKeys(stream: PhiloxStream, n: number, p: Primitives): View {
  const needed = n - (6 * n * n + 1) / (12 * Math.log(CHANCE_OF_NO_TIE));
  const bits = BigInt(Math.min(64, Math.ceil(Math.log2(needed))));
  const span = 2n ** (bits <= 32n ? 32n : 64n) - 1n;
  const keys = p.and(drawBelow(stream, { count: n, span, isWide: true }, p), 2n ** bits - 1n);
  const order = p.argsort(keys, 0, false);
  return p.take(order, tieBreaks(stream, p.take(keys, order), p));
}

export function drawPermutation(stream: Stream, n: number, p: Primitives): View {
  if (n === 0) return p.iota(0);
  if (stream.algorithm === "mt19937") return shuffledOnHost(stream, n, p);
  return sortedByRandomKeys(stream, n, p);
}
