/** Finds ops among the buckets of the error chart. */
import type { ErrorCourse, ErrorPoint } from "../../engine/protocol";

export function bucketOf({ buckets }: ErrorCourse, op: number): number {
  return Math.max(
    buckets.findLastIndex(({ first }) => first <= op),
    0,
  );
}

/** The op that a bucket stands for: its first to diverge, or else the one that adds most error. */
export function opOf(course: ErrorCourse, bucket: number): number {
  const diverged = course.tracks
    .flatMap((track) => track.diverged)
    .filter((op) => bucketOf(course, op) === bucket);
  if (diverged.length > 0) return Math.min(...diverged);
  let worst: ErrorPoint = { op: course.buckets[bucket].first, error: -1 };
  for (const { added } of course.tracks) {
    const point = added[bucket];
    if (point && Number(point.error) > Number(worst.error)) worst = point;
  }
  return worst.op;
}
