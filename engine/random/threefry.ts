/** Threefry-2x32-20 in uint32 primitives, with its counters laid out as Nx lays them out. */
import type { View } from "../../kernels/primitives";
import type { Primitives } from "../ops/lowering/builder";
import { narrow, select } from "../ops/lowering/views";
import { joinWords } from "./integers";

const ROTATIONS = [
  [13, 15, 26, 6],
  [17, 29, 16, 24],
];
const KEY_PARITY = 0x1bd11bda;
const KEY_INJECTIONS = 5;

/** Encrypts pairs of counters. Gives all the first words, then all the second. */
export function threefry(key: View, first: View, second: View, p: Primitives): View {
  const [k0, k1] = [select(key, 0, 0), select(key, 0, 1)];
  const schedule = [k0, k1, p.xor(p.xor(k0, k1), KEY_PARITY)];
  let [a, b] = [p.add(first, k0), p.add(second, k1)];
  for (let step = 1; step <= KEY_INJECTIONS; step++) {
    for (const by of ROTATIONS[(step - 1) % 2]) {
      a = p.add(a, b);
      b = p.xor(p.or(p.shl(b, by), p.shr(b, 32 - by)), a);
    }
    a = p.add(a, schedule[step % 3]);
    b = p.add(p.add(b, schedule[(step + 1) % 3]), step);
  }
  const halves = p.assemble(
    [2, ...a.shape],
    "uint32",
    0,
    [a, b].map((source, i) => ({ source, place: (whole) => select(whole, 0, i) })),
  );
  return p.flatten(halves);
}

/** Counter i is paired with the one half the count later. An odd count is padded with a zero. */
export function keyWords(key: View, count: number, p: Primitives): View {
  const pairs = Math.ceil(count / 2);
  const first = p.cast(p.iota(pairs), "uint32");
  const later = p.add(first, pairs);
  return narrow(threefry(key, first, p.where(p.lt(later, count), later, 0), p), 0, 0, count);
}

/** `count` unsigned numbers of `width` bits: uint64 for 64, and otherwise uint32. */
export function keyBits(key: View, count: number, width: number, p: Primitives): View {
  if (width < 64) return p.and(keyWords(key, count, p), 2 ** width - 1);
  const words = keyWords(key, 2 * count, p);
  return joinWords(narrow(words, 0, 0, count), narrow(words, 0, count, count), p);
}
