/** Error added and error inherited along the run, in a bounded number of buckets. */
import { REFERENCE } from "../../lanes/engine-lane";
import {
  type Check,
  type ErrorCourse,
  type ErrorPoint,
  type ErrorTrack,
  MAX_ERROR_BUCKETS,
  RECORDED,
} from "../../protocol";
import type { Op, Trace } from "../../trace/trace";

/** A lane also gets the verdict `diverged` where only the recorded result is off. */
function isOff(lane: string, { verdict, off }: Check): boolean {
  return verdict === "diverged" && (lane === REFERENCE || off !== "recorded");
}

function diverges(op: Op): boolean {
  for (const { check } of op.checks.values()) if (check.verdict === "diverged") return true;
  return op.twin?.comparison?.outcome === "different";
}

export function errorCourse(
  { ops, lanes }: Pick<Trace, "ops" | "lanes">,
  wanted: number,
  unit: "absolute" | "ulps",
): ErrorCourse {
  const most = Math.min(Math.max(1, Math.floor(wanted) || 1), MAX_ERROR_BUCKETS);
  const opsPerBucket = Math.max(1, Math.ceil(ops.length / most));
  const buckets = Array.from({ length: Math.ceil(ops.length / opsPerBucket) }, (_, bucket) => ({
    first: ops[bucket * opsPerBucket].index,
    last: ops[Math.min((bucket + 1) * opsPerBucket, ops.length) - 1].index,
  }));
  const empty = () => buckets.map((): ErrorPoint | null => null);

  const tracks = lanes.map(({ id }) => {
    // The reference's check measures the recorded result.
    const side = id === REFERENCE ? RECORDED : id;
    const track: ErrorTrack = { side, added: empty(), inherited: empty(), diverged: [] };
    for (const [position, { index, checks, twin }] of ops.entries()) {
      const check = checks.get(id)?.check;
      if (!check) continue;
      const bucket = Math.floor(position / opsPerBucket);
      for (const kind of ["added", "inherited"] as const) {
        const error = check[kind]?.[unit];
        const held = track[kind][bucket];
        if (error !== undefined && (!held || Number(error) > Number(held.error))) {
          track[kind][bucket] = { op: index, error };
        }
      }
      const isFirst = (track.diverged.at(-1) ?? -1) < buckets[bucket].first;
      const isUnlikeTwin = side === RECORDED && twin?.comparison?.outcome === "different";
      if ((isOff(id, check) || isUnlikeTwin) && isFirst) track.diverged.push(index);
    }
    return track;
  });
  const firstDivergence = ops.find(diverges)?.index ?? null;
  return { buckets, tracks, firstDivergence };
}
