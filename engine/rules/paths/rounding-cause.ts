/** Why two sides that compute the same thing round differently. */
import { roundedText } from "../../inspect/number-text";
import { largestFinite } from "../../replay/compare";
import type { Op, Trace } from "../../trace/trace";
import { isCompiledCall } from "../../trace/twins";
import type { Analysis } from "../analysis";
import { explainArithmetic } from "../arithmetic/explain";
import { shortName, sourcesOf, writtenBy } from "../evidence/dataflow";
import { lineKey } from "../evidence/places";
import { linkAt } from "../evidence/wording";
import { type Cause, placedText, stepText, variantSide } from "./cause";
import { castSource } from "./float64-run";
import { isBeyondRounding, type Judgement } from "./judgement";
import { narrowestOf, roundoffOf, toleranceFor, toleranceText } from "./tolerance";

const EMULATE_CASTS =
  'Compile with `options={"emulate_precision_casts": True}`, so that Inductor rounds where eager code does.';

export function toleranceFix({ start }: Trace, { sides: [first, second] }: Judgement): string {
  const dtype = narrowestOf([first.dtype, second.dtype]);
  const tolerance = toleranceFor(first.recorded, second.recorded, dtype);
  if (!tolerance) return "No tolerance passes a NaN: leave those elements out of the comparison.";
  const call = start.language === "python" ? "assert_close" : "assertClose";
  const cast = first.value.dtype === second.value.dtype ? "" : ", once both have one dtype";
  return `Compare with a tolerance that fits ${dtype}: \`${call}\` passes with \`${toleranceText(tolerance, start.language)}\`${cast}.`;
}

function layoutsOf({ inputs }: Op): string {
  return inputs.map(({ shape, strides }) => `${shape} ${strides}`).join(" ");
}

/** A product and the op that adds its bias, where the other side does both in one. */
function splitProduct(steps: readonly Op[], others: readonly Op[]): [Op, Op] | null {
  const [product, sum] = steps;
  if (!sum || !/^(mm|bmm|mv|convolution)$/.test(shortName(product))) return null;
  const isFused = /^(addmm|baddbmm|addmv|convolution)$/.test(others[0] ? shortName(others[0]) : "");
  const adds = /^add_?$/.test(shortName(sum)) && sourcesOf(sum).includes(product);
  return isFused && adds && others[0].inputs.length > product.inputs.length ? [product, sum] : null;
}

/** The first cast of a twin that the next op undoes. Inductor keeps such a value in float32. */
function droppedCast({ parting: { own } }: Judgement): Op | undefined {
  if (!own[0].some((op) => op.name.startsWith("compiled.inductor"))) return undefined;
  const widens = (op: Op) => {
    const source = castSource(op);
    return source && narrowestOf([source.dtype, op.results[0].dtype]) !== op.results[0].dtype;
  };
  const undone = new Set(own[1].filter(widens).flatMap(sourcesOf));
  return own[1].find(
    (op) => undone.has(op) && castSource(op) && /float16/.test(op.results[0].dtype),
  );
}

/** Null unless the compiled side is nearer the reference for leaving out a cast. */
export function droppedCastCause({ trace }: Analysis, judgement: Judgement): Cause | null {
  const op = droppedCast(judgement);
  const [compiled, eager] = judgement.sides;
  if (!op || compiled.error > eager.error / 16) return null;
  const { dtype } = op.results[0];
  return {
    op,
    side: 0,
    title: "The compiled code leaves out a rounding.",
    text: `Eager code rounds to ${dtype} here and casts back. Inductor drops that round trip: its result is ${roundedText(compiled.error)} from the one with no rounding, and the eager result ${roundedText(eager.error)}.`,
    fix: EMULATE_CASTS,
    links: [linkAt(op.site, `eagerly, ${stepText(trace, op)} rounds to ${dtype}`, op)],
  };
}

async function arithmeticOf(analysis: Analysis, ops: readonly Op[]): Promise<string> {
  const result = writtenBy(ops[ops.length - 1]).at(0);
  const observed = result && analysis.read(result);
  const explanation = observed && (await explainArithmetic(analysis, ops, observed));
  return explanation ? ` ${explanation.sentence}` : "";
}

export async function offCause(
  analysis: Analysis,
  { sides }: Judgement,
  { side, op }: { side: number; op: Op },
): Promise<Cause> {
  const [worse, better] = [sides[side], sides[1 - side]];
  const name = stepText(analysis.trace, op);
  const other = better.isComplete ? `, and the other ${roundedText(better.error)}` : "";
  const figures = `This side is ${roundedText(worse.error)} from the float64 result${other}.`;
  const wider = /16/.test(worse.dtype) ? "float32" : "float64";
  let text = `${figures} The error grows most at ${name}.`;
  let fix = `Use the other side's form, or do the steps up to this one in ${wider}.`;
  if (isCompiledCall(op)) {
    text = `The compiled call is ${roundedText(worse.error)} from the float64 result, and its eager twin ${roundedText(better.error)}.`;
    fix =
      "Keep this code eager with `torch.compiler.disable`, and report the difference to PyTorch.";
  } else if (isBeyondRounding(op)) {
    text = `${figures} The result of ${name} is beyond rounding on its own inputs.${await arithmeticOf(analysis, [op])}`;
  }
  const title = "One side is further off than rounding explains.";
  return { op, side, title, text, fix, links: [linkAt(op.site, `${name} adds the error`, op)] };
}

export async function roundingCause(analysis: Analysis, judgement: Judgement): Promise<Cause> {
  const { trace } = analysis;
  const { parting, sides } = judgement;
  const { own, steps } = parting;
  const splits = steps.map((ops, side) => splitProduct(ops, steps[1 - side]));
  const narrower = roundoffOf(sides[0].dtype) > roundoffOf(sides[1].dtype) ? 0 : 1;
  const narrows = own[narrower].find((op) =>
    writtenBy(op).some(
      ({ dtype }) => dtype === sides[narrower].dtype && dtype !== sides[1 - narrower].dtype,
    ),
  );
  let side = own[0].some(isCompiledCall) ? 0 : variantSide(parting);
  if (narrows) side = narrower;
  else if (splits.some(Boolean)) side = splits.findIndex(Boolean);
  if (own[side].length === 0) side = 1 - side;

  const op = narrows ?? steps[side].at(0) ?? own[side][0];
  const other = steps[1 - side].at(0);
  const { dtype, error } = sides[side];
  const name = stepText(trace, op);
  const split = splits[side];
  let how = `Rounding first enters at ${name}.`;
  if (narrows) {
    how = `From ${name} on, ${narrows.autocast ? "under autocast " : ""}this side is in ${dtype}, and the other keeps ${sides[1 - side].dtype}.`;
  } else if (split && other) {
    how = `${name} then ${stepText(trace, split[1])}${op.within ? ", as TorchScript runs it," : ""} rounds twice to ${dtype}, where ${placedText(trace, other, op)} rounds once.`;
  } else if (
    other?.name === op.name &&
    lineKey(other.site) === lineKey(op.site) &&
    layoutsOf(other) !== layoutsOf(op)
  ) {
    how = `They part at ${name}, which both run: a kernel's order of operations depends on its operands' shapes and layouts.`;
  } else if (other)
    how = `They part at ${name}, where the other side runs ${placedText(trace, other, op)}.`;

  const errors = `This side is ${roundedText(error)} from the float64 result and the other ${roundedText(sides[1 - side].error)}`;
  const size = `in values up to ${roundedText(largestFinite(sides[side].exact))}`;
  const isAllDouble = sides.every((each) => each.dtype === "float64");
  const isMeasured = !isAllDouble && sides.every(({ isComplete }) => isComplete);
  const figures = isMeasured ? `${errors}, ${size}.` : `The gap is usual for ${dtype}, ${size}.`;
  return {
    op,
    side,
    title: "Both results are within rounding.",
    text: `${how} ${figures}`,
    fix: toleranceFix(trace, judgement),
    links: [op, ...(other ? [other] : [])].map((each, i) =>
      linkAt(
        each.site,
        `${i === 0 ? "this" : "the other"} side runs ${stepText(trace, each)}`,
        each,
      ),
    ),
  };
}
