/** A loop keeps a small view of a large result, and with it the whole storage. */
import { elementCount } from "../../../kernels/layout";
import { bytesText } from "../../protocol";
import type { Op, Trace, Value } from "../../trace/trace";
import type { Suspicion } from "../analysis";
import { isView } from "../evidence/dataflow";
import { blame, linkAt, opText, typeText } from "../evidence/wording";
import { storageOf } from "./lifetimes";
import { growthOf, type Held, type Pile, WARNING_FROM_BYTES } from "./piles";
import { itemSizeOf } from "./shadow";

/** A view pins a storage that is at least this many times its size. */
const PINNED_RATIO = 4;

/** The op that cut the small view, after which nothing uses the storage as a whole. */
function pinningView(trace: Trace, { storage, users, turnEnd }: Held): Op | null {
  const isSmall = (value: Value) =>
    storageOf(trace, value) !== storage ||
    elementCount(value.shape) * itemSizeOf(value) * PINNED_RATIO <= storage.bytes;
  const cut = users.findLast((op) => !op.inputs.every(isSmall));
  if (!cut || cut.index > turnEnd || !isView(cut) || cut.results.length !== 1) return null;
  const seen = trace.observations.filter(({ value }) => storageOf(trace, value) === storage);
  if (![...cut.results, ...seen.map(({ value }) => value)].every(isSmall)) return null;
  // A view that its own turn uses up is a look at a tensor that is kept whole.
  const uses = users.filter((op) => op.index > cut.index && !isView(op));
  const isCollected = uses.some(({ index }) => index > turnEnd);
  return isCollected || uses.length + seen.length === 0 ? cut : null;
}

export function pinnedStorage(trace: Trace, pile: Pile): Suspicion[] {
  const { bytes, text, repeats } = growthOf([pile]);
  const { maker, value, storage } = pile[0];
  const view = bytes >= WARNING_FROM_BYTES ? pinningView(trace, pile[0]) : null;
  if (!view || !pinningView(trace, pile[pile.length - 1])) return [];
  const whole = `all ${bytesText(storage.bytes)} of its ${typeText(value)}`;
  const keeps = `${opText(trace, view)} gives a view, ${typeText(view.results[0])}, that keeps ${whole} alive`;
  return [
    {
      rule: "memory-growth",
      severity: "warning",
      ...blame(view),
      message: `${text} ${keeps}, and nothing reads the rest again.`,
      fix: "Keep a `.clone()` of the view, so that the large tensor can be freed.",
      chain: [
        linkAt(maker.site, `${opText(trace, maker)} allocates ${typeText(value)}`, maker),
        linkAt(view.site, keeps, view),
      ],
      repeats,
      spoils: [],
    },
  ];
}
