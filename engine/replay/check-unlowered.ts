/** Checks an op that the engine lacks, with PyTorch in float64 as the reference. */
import { isFloat } from "../../kernels/dtype";
import { valuesOf } from "../../kernels/elements";
import { REFERENCE } from "../lanes/engine-lane";
import type { Lane } from "../lanes/lane";
import { recordedOn, runOnPyTorch } from "../lanes/torch-lane";
import { type Call, NotSupported } from "../ops/call";
import type { Check } from "../protocol";
import type { PyTorch } from "../python/pytorch";
import type { Op } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import type { LaneOutcome, OpOutcome } from "./check-op";
import { type Aligned, alignTensors, recordedResults, requireCounterpart } from "./recorded";
import { unchecked, uncheckedBy } from "./unchecked";
import { areIdentical, errorSize, nearerOf, whichIsOff } from "./verdict";
import { type Standing, Yardsticks } from "./yardsticks";

/** Their meaning depends on the dtype, through a default tolerance, a limit or the bits. */
const WRONG_IN_FLOAT64 =
  /^aten\.(\w*rms_norm\w*|nan_to_num_?|(eq|ne|lt|le|gt|ge|greater\w*|less\w*|not_equal)_?(?=\.Scalar)|view(_copy)?(?=\.dtype)|nextafter_?|frexp|linalg_pinv|pinverse|linalg_matrix_rank|linalg_lstsq|\w*quant\w*|_scaled_mm\w*|_weight_int\w*)\./;
/** Signs, bases, pivots, the order of equal elements, and the bin of a value on an edge. */
const NOT_UNIQUE =
  /eig|svd|qr|geqrf|_lu|\.lu_|ldl|pivot|sort|topk|kthvalue|median|mode\.|unique|hist|unpool|\.put|index_(put|copy)|scatter|nms/;

const ESTIMATED =
  "The engine lacks this op, so the reference is PyTorch in float64 and the allowance is an estimate.";
const UNCLEAR = "It differs from PyTorch in float64, but not by enough to rule out rounding.";
const SEVERAL_ANSWERS = "It differs from PyTorch in float64, and may have several right answers.";

interface Measured {
  results: Aligned;
  standing: Standing;
}

/** The `_ex` forms report failure in their last result, and leave the others undefined. */
function mayDiffer(op: Op, recorded: Aligned): boolean {
  const info = /_ex\./.test(op.name) ? recorded.at(-1) : null;
  return NOT_UNIQUE.test(op.name) || (!!info && Array.from(valuesOf(info)).some(Boolean));
}

function referenceCheck(op: Op, { results, standing }: Measured, reference: Aligned): Check {
  const added = errorSize(results, reference);
  if (standing === "far") return { verdict: "diverged", off: "recorded", added, note: ESTIMATED };
  if (standing !== "unclear") {
    return { verdict: standing === "exact" ? "identical" : "rounding", added, note: ESTIMATED };
  }
  return unchecked("op not supported", mayDiffer(op, results) ? SEVERAL_ANSWERS : UNCLEAR);
}

function laneCheck(op: Op, own: Measured, recorded: Measured, reference: Aligned): Check {
  const added = errorSize(own.results, reference);
  if (areIdentical(own.results, recorded.results)) return { verdict: "identical", added };
  const unclear = [own, recorded].find(({ standing }) => standing === "unclear");
  if (unclear) return referenceCheck(op, unclear, reference);
  const nearer = nearerOf(added, errorSize(recorded.results, reference));
  const off = whichIsOff(own.standing === "far", recorded.standing === "far");
  return off
    ? { verdict: "diverged", off, added, nearer, note: ESTIMATED }
    : { verdict: "rounding", added, nearer, note: ESTIMATED };
}

/** Two devices that are both far from float64 suggest that the op means something else there. */
function doubtSharedErrors(independent: Measured[]): void {
  const far = independent.filter(({ standing }) => standing === "far");
  if (far.length > 1) for (const measured of far) measured.standing = "unclear";
}

async function float64Reference(pytorch: PyTorch, op: Op, call: Call) {
  if (WRONG_IN_FLOAT64.test(op.name)) {
    throw new NotSupported("op", "The engine lacks it, and it means something else in float64.");
  }
  const computed = await runOnPyTorch(pytorch, call, "cpu", 0);
  if (computed.length === 0) throw new NotSupported("op", "It has no result to compare.");
  return { computed, reference: alignTensors(op, computed) };
}

/** With no reference, a lane can still give the recorded bits, or raise. */
async function checkWithoutReference(
  folder: TraceFolder,
  lane: Lane,
  op: Op,
  call: Call,
  why: Check,
): Promise<Check> {
  const computed = await lane.run(call);
  const recorded = recordedResults(op, computed, folder.regionBytes);
  if (computed.length === 0) return why;
  if (!areIdentical(requireCounterpart(alignTensors(op, computed), recorded), recorded)) {
    return { ...why, note: `It differs here, and has no reference. ${why.note}` };
  }
  return { verdict: "identical", repeat: recordedOn(op, lane.info.id) || undefined };
}

export async function checkUnlowered(
  folder: TraceFolder,
  pytorch: PyTorch,
  others: readonly Lane[],
  op: Op,
  call: Call,
): Promise<OpOutcome> {
  const lanes = new Map<string, LaneOutcome>();
  const found = await float64Reference(pytorch, op, call).catch(uncheckedBy);
  if ("verdict" in found) {
    lanes.set(REFERENCE, { check: found, results: null });
    for (const lane of others) {
      const check =
        found.reason === "lane failed"
          ? found
          : await checkWithoutReference(folder, lane, op, call, found).catch(uncheckedBy);
      lanes.set(lane.info.id, { check, results: null });
    }
    return { recorded: [], lanes };
  }

  const { computed, reference } = found;
  const inputs = op.inputs.map((input) => folder.read(input, "zero"));
  const yardsticks = new Yardsticks(inputs, reference, async (ulps) =>
    alignTensors(op, await runOnPyTorch(pytorch, call, "cpu", ulps)),
  );
  const recordedTensors = recordedResults(op, computed, folder.regionBytes);
  const measure = async (results: Aligned): Promise<Measured> => {
    const standing = await yardsticks.standingOf(results);
    const isExcused = standing === "far" && mayDiffer(op, recordedTensors);
    return { results, standing: isExcused ? "unclear" : standing };
  };
  const recorded = await measure(recordedTensors);
  const measured = new Map<string, Measured>();
  for (const lane of others) {
    try {
      const results = alignTensors(op, await lane.run(call));
      measured.set(lane.info.id, await measure(requireCounterpart(results, recordedTensors)));
    } catch (error) {
      lanes.set(lane.info.id, { check: uncheckedBy(error), results: null });
    }
  }
  const elsewhere = [...measured].filter(([id]) => !recordedOn(op, id)).map(([, own]) => own);
  doubtSharedErrors([recorded, ...elsewhere]);

  const widens = [...op.inputs, ...op.results].some(
    (v) => isFloat(v.dtype) && v.dtype !== "float64",
  );
  const repeat = (!widens && recordedOn(op, "torch:cpu")) || undefined;
  const check = { ...referenceCheck(op, recorded, reference), repeat };
  lanes.set(REFERENCE, { check, results: reference });
  for (const [id, own] of measured) {
    const judged = laneCheck(op, own, recorded, reference);
    lanes.set(id, {
      check: { ...judged, repeat: recordedOn(op, id) || undefined },
      results: own.results,
    });
  }
  return { recorded: recordedTensors, lanes };
}
