/** The catalogue: each model is one choice for every feature of a kernel's arithmetic. */
import { dtypes, type FloatDtype } from "../../../kernels/dtype";
import { type FloatFormat, floatFormats, roundToFormat, ulp } from "../../../kernels/float-format";
import { firstToLast, type Order, orders, ordersWithStoredParts, type Round } from "./orders";
import type { Sums, Terms } from "./sums";

const TF32: FloatFormat = { ...floatFormats.float32, mantissaBits: 10 };
const LEAST_NORMAL = 2 ** floatFormats.float32.minExponent;

interface Inputs {
  readonly format?: string;
  readonly manner?: string;
  readonly round: Round;
}

export interface Model {
  readonly inputs: Inputs;
  readonly accumulator: FloatDtype;
  /** What each product is rounded to. Null where it is exact, as in a fused multiply-add. */
  readonly products: FloatDtype | null;
  readonly order: Order;
  readonly bias: "first" | "last" | "after rounding" | null;
  readonly flushes: boolean;
  /** The phrases that tell it from the other models of its catalogue. */
  readonly features: readonly string[];
}

export function rounderTo(dtype: FloatDtype): Round {
  if (dtype === "float64") return (value) => value;
  if (dtype === "float32") return Math.fround;
  return (value) => roundToFormat(floatFormats[dtype], value);
}

function toTf32(whole: Round): Round {
  return (value) => {
    const step = ulp(TF32, value);
    return Math.sign(value) * whole(Math.abs(value) / step) * step;
  };
}

const asStored: Inputs = { round: (value) => value };
const narrowed: readonly Inputs[] = [
  // NVIDIA's conversion rounds ties away from zero. Without it, a matrix unit drops the low bits.
  { format: "TF32 inputs", manner: "inputs rounded to nearest", round: toTf32(Math.round) },
  { format: "TF32 inputs", manner: "inputs truncated", round: toTf32(Math.floor) },
  { format: "bfloat16 inputs", manner: "inputs rounded to nearest", round: rounderTo("bfloat16") },
];

export function isSubnormal(value: number): boolean {
  return value !== 0 && Math.abs(value) < LEAST_NORMAL;
}

function flushing(round: Round): Round {
  return (value) => {
    const rounded = round(value);
    return isSubnormal(rounded) ? 0 : rounded;
  };
}

export interface Problem {
  readonly sums: Sums;
  readonly result: FloatDtype;
  readonly multiplies: boolean;
  readonly meetsSubnormals: boolean;
}

function productChoices({ sums, multiplies }: Problem, inputs: Inputs, accumulator: FloatDtype) {
  // JavaScript has no fused multiply-add for float64, and short factors have exact products.
  const isWide = accumulator === "float64";
  if (!multiplies || isWide || inputs !== asStored) return [null];
  return [null, dtypes[sums.dtype].bytes < dtypes[accumulator].bytes ? sums.dtype : accumulator];
}

function orderChoices({ sums, result }: Problem, accumulator: FloatDtype): Order[] {
  if (accumulator === "float64" && result !== "float64") return [firstToLast];
  const mayStore = sums.isProduct && accumulator !== result;
  const known = mayStore ? [...orders, ...ordersWithStoredParts] : orders;
  return known.filter(({ leastTerms }) => sums.length >= leastTerms);
}

function biasChoices({ sums, result }: Problem, accumulator: FloatDtype): Model["bias"][] {
  if (!sums.biasAt) return [null];
  const first = sums.finish || accumulator === "float64" ? [] : (["first"] as const);
  return [...first, "last", ...(accumulator === result ? [] : (["after rounding"] as const))];
}

function featuresOf(problem: Problem, model: Omit<Model, "features">): string[] {
  const { inputs, accumulator, products, order, bias, flushes } = model;
  const mayFuse = productChoices(problem, inputs, accumulator).includes(accumulator);
  const features = [
    inputs.format,
    `${accumulator} accumulator`,
    bias === "after rounding"
      ? `rounded to ${problem.result} before the bias`
      : bias && `bias ${bias}`,
    inputs.manner,
    products ? `products rounded to ${products}` : mayFuse && "fused multiply-add",
    orderChoices(problem, accumulator).length > 1 && order.name,
    flushes && "subnormals flushed to zero",
  ];
  return features.filter((feature) => typeof feature === "string");
}

/** The usual arithmetic comes first. */
export function catalogueFor(problem: Problem): Model[] {
  const { sums, result, meetsSubnormals } = problem;
  const mayNarrow = sums.isProduct && sums.dtype === "float32";
  const widths: FloatDtype[] = result === "float64" ? [result] : ["float32", result, "float64"];
  const models: Model[] = [];
  for (const inputs of mayNarrow ? [asStored, ...narrowed] : [asStored]) {
    for (const accumulator of new Set<FloatDtype>(inputs === asStored ? widths : ["float32"])) {
      const choices = productChoices(problem, inputs, accumulator).flatMap((products) =>
        orderChoices(problem, accumulator).flatMap((order) =>
          biasChoices(problem, accumulator).map((bias) => ({ products, order, bias })),
        ),
      );
      for (const flushes of meetsSubnormals ? [false, true] : [false]) {
        for (const choice of choices) {
          const model = { inputs, accumulator, flushes, ...choice };
          models.push({ ...model, features: featuresOf(problem, model) });
        }
      }
    }
  }
  return models;
}

function addendsOf({ left, right }: Terms, { inputs, products, flushes }: Model): Float64Array {
  const load = flushes ? flushing(inputs.round) : inputs.round;
  if (!right) return left.map(load);
  const keep = rounderTo(products ?? "float64");
  return left.map((factor, i) => keep(load(factor) * load(right[i])));
}

/** What each model gives for one element. */
export function resultsOf(problem: Problem, models: readonly Model[], at: readonly number[]) {
  const { termsAt, biasAt, finish } = problem.sums;
  const terms = termsAt(at);
  const bias = biasAt?.(at) ?? 0;
  const store = rounderTo(problem.result);
  let addends: Float64Array = terms.left;
  const modelled = models.map((model, i) => {
    const previous = i > 0 ? models[i - 1] : null;
    const keys = ["inputs", "products", "flushes"] as const;
    if (keys.some((key) => previous?.[key] !== model[key])) addends = addendsOf(terms, model);
    const plain = rounderTo(model.accumulator);
    const round = model.flushes ? flushing(plain) : plain;
    let total = model.order.total(addends, model.bias === "first" ? bias : 0, round, store);
    if (finish) total = round(finish(total));
    if (model.bias === "after rounding") total = store(total);
    return store(model.bias && model.bias !== "first" ? round(total + bias) : total);
  });
  const total = compensatedTotal(terms);
  return { modelled, exact: (finish ? finish(total) : total) + bias };
}

/** Neumaier's sum, so that float64 kernels too have something better to be measured against. */
function compensatedTotal({ left, right }: Terms): number {
  let [total, lost] = [0, 0];
  for (let i = 0; i < left.length; i++) {
    const term = right ? left[i] * right[i] : left[i];
    const next = total + term;
    lost += Math.abs(total) >= Math.abs(term) ? total - next + term : term - next + total;
    total = next;
  }
  return Number.isFinite(total) ? total + lost : total;
}
