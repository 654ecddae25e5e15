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
  buckets: number,
  unit: "absolute" | "ulps",
): ErrorCourse {
  const most = Math.min(Math.max(1, Math.floor(buckets) || 1), MAX_ERROR_BUCKETS);
  const opsPerBucket = Math.max(1, Math.ceil(ops.length / most));
  const bucketOf = (op: number) => Math.floor(op / opsPerBucket);
  const empty = () => Array<ErrorPoint | null>(Math.ceil(ops.length / opsPerBucket)).fill(null);

  const tracks = lanes.map(({ id }) => {
    // The reference's check measures the recorded result.
    const side = id === REFERENCE ? RECORDED : id;
    const track: ErrorTrack = { side, added: empty(), inherited: empty(), diverged: [] };
    for (const { index, checks } of ops) {
      const check = checks.get(id)?.check;
      if (!check) continue;
      const bucket = bucketOf(index);
      for (const kind of ["added", "inherited"] as const) {
        const error = check[kind]?.[unit];
        const held = track[kind][bucket];
        if (error !== undefined && (!held || Number(error) > Number(held.error))) {
          track[kind][bucket] = { op: index, error };
        }
      }
      const isFirst = bucketOf(track.diverged.at(-1) ?? -1) !== bucket;
      if (isOff(id, check) && isFirst) track.diverged.push(index);
    }
    return track;
  });
  const firstDivergence = ops.find(diverges)?.index ?? null;
  return { opCount: ops.length, opsPerBucket, tracks, firstDivergence };
}
