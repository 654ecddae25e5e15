/** What matters most in a run, for a bundle that cannot hold all of it. */
import { firstDifferences } from "../report/first-differences";
import { blobKey } from "../trace/blobs";
import type { BlobRef } from "../trace/events";
import { versionsUnder } from "../trace/tensor-reader";
import type { Op, Trace, Value } from "../trace/trace";
import { type KeptTensor, keptTensors } from "./kept-tensors";

/** How far back from the findings' ops their history goes before the rest of the run. */
const MOST_ANCESTORS = 500;

export function valuesOf(op: Op): Value[] {
  const paired = op.twin?.pairs.flatMap(({ compiled, eager }) => [compiled, eager]) ?? [];
  return [...op.inputs, ...op.results, ...op.writes.map(({ before }) => before), ...paired];
}

/** The ops that the report names, with each finding's own op first. */
export function namedOps(trace: Trace): Op[] {
  const { findings, ending, deviceFault } = trace;
  const places = [
    ...findings,
    ...findings.flatMap(({ chain, consequences = [] }) => [...chain, ...consequences]),
    ending?.error,
    deviceFault,
    ...firstDifferences(trace),
  ];
  return [...new Set(places.flatMap((place) => place?.op ?? []))].map((index) => trace.op(index));
}

/** These ops, and then those that made their inputs, nearest first. */
export function withAncestors(ops: Op[]): Op[] {
  const found = new Set(ops);
  for (const op of found) {
    for (const { producer, version } of op.inputs) {
      const maker = producer ?? version?.op;
      if (maker && found.size < ops.length + MOST_ANCESTORS) found.add(maker);
    }
  }
  return [...found];
}

function blobsUnder(values: Value[]): (BlobRef | null)[] {
  return values.flatMap(versionsUnder).map(({ bytes }) => bytes);
}

function laneBlobs(op: Op): (BlobRef | null)[] {
  const results = [...op.checks.values()].flatMap((check) => check.results ?? []);
  return results.map((result) => (result === null || result === "recorded" ? null : result.bytes));
}

/** Each kept tensor once, the most needed first. The findings need the first `neededCount`. */
export function rankedTensors(trace: Trace): { tensors: KeptTensor[]; neededCount: number } {
  const all = new Map([...keptTensors(trace)].map((tensor) => [blobKey(tensor.bytes), tensor]));
  const ranked = new Set<KeptTensor>();
  const add = (blobs: (BlobRef | null)[]) => {
    for (const blob of blobs) {
      const tensor = blob && all.get(blobKey(blob));
      if (tensor) ranked.add(tensor);
    }
  };
  const addOp = (op: Op) => add([...blobsUnder(valuesOf(op)), ...laneBlobs(op)]);

  const named = namedOps(trace);
  named.forEach(addOp);
  const failed = trace.comparisons.find(({ passed }) => !passed);
  if (failed) add(blobsUnder([failed.actual, failed.expected]));
  const neededCount = ranked.size;
  withAncestors(named).forEach(addOp);
  // What no op made cannot be computed again.
  add([...trace.versions.values()].map(({ op, bytes }) => (op ? null : bytes)));
  trace.ops.filter(({ repeat }) => repeat === 0).forEach(addOp);
  return { tensors: [...new Set([...ranked, ...all.values()])], neededCount };
}
