/** Which models reproduce the observed elements, and how closely. */
import type { FloatDtype } from "../../../kernels/dtype";
import { floatFormats, ulp } from "../../../kernels/float-format";
import { distance } from "../../replay/compare";
import { rounderTo } from "./models";

/** PyTorch prints four decimals. */
const PRINTED_STEP = 1e-4;
/** A model follows the error if it leaves no more than this part of it. */
const LEFT_OVER = 0.1;
/** With fewer elements, one model of a hundred may follow the error by chance. */
const LEAST_TO_FOLLOW = 6;
/** Errors within this factor of one another have the same size. */
const SAME_SIZE = 2.5;

export interface Sample {
  readonly observed: number;
  readonly exact: number;
  /** By model. */
  readonly modelled: readonly number[];
}

export interface Fit {
  readonly closeness: "bits" | "decimals" | "follows" | "size" | "none";
  /** Indices of models. */
  readonly fitting: number[];
  /** Root mean squares: of the observed error, and of what the worst fitting model leaves of it. */
  readonly error: number;
  readonly leftOver: number;
}

function printed(value: number): number {
  return Number.isFinite(value) ? Number(value.toFixed(4)) : value;
}

export function fitOf(samples: readonly Sample[], held: FloatDtype, result: FloatDtype): Fit {
  const models = [...samples[0].modelled.keys()];
  const spread = (gap: (sample: Sample) => number) =>
    Math.hypot(...samples.map(gap)) / Math.sqrt(samples.length);
  const error = spread(({ observed, exact }) => distance(observed, exact));
  const leftBy = (model: number) =>
    spread(({ observed, modelled }) => distance(observed, modelled[model]));
  const fit = (closeness: Fit["closeness"], fitting: number[]): Fit | null => {
    if (fitting.length === 0) return null;
    return { closeness, fitting, error, leftOver: Math.max(...fitting.map(leftBy)) };
  };

  const hold = rounderTo(held);
  const printsAlike = (model: number) =>
    samples.every(
      ({ observed, modelled }) => distance(hold(printed(modelled[model])), observed) === 0,
    );
  const printingKeepsBits = samples.every(
    ({ observed }) => ulp(floatFormats[result], observed) > 2 * PRINTED_STEP,
  );
  const mayFollow = samples.length >= LEAST_TO_FOLLOW && error < Infinity;
  const hasSameSize = (model: number) => {
    const ratio = spread(({ exact, modelled }) => distance(modelled[model], exact)) / error;
    return ratio > 1 / SAME_SIZE && ratio < SAME_SIZE;
  };
  return (
    fit(
      "bits",
      models.filter((model) => leftBy(model) === 0),
    ) ??
    fit(printingKeepsBits ? "bits" : "decimals", models.filter(printsAlike)) ??
    fit("follows", mayFollow ? models.filter((model) => leftBy(model) < LEFT_OVER * error) : []) ??
    fit("size", models.filter(hasSameSize)) ?? {
      closeness: "none",
      fitting: [],
      error,
      leftOver: error,
    }
  );
}
