// The method, and the reasons for these constants, are in reference/error-function.ts.
const SERIES_LIMIT: f64 = 0.5;
const TERMS = 13;
const STEP: f64 = 0.5;
const ERFC_UNDERFLOW: f64 = 28;

const weights = memory.data(8 * (TERMS + 1), 8);
for (let n = 1; n <= TERMS; n++) store<f64>(weights + 8 * n, Math.exp(-STEP * STEP * n * n));

function erfSeries(x: f64): f64 {
  let sum: f64 = 0;
  for (let n: f64 = TERMS; n > 0; n--) sum = ((-x * x) / n) * (1 / (2 * n + 1) + sum);
  return (2 / sqrt(Math.PI)) * (1 + sum) * x;
}

function erfcQuadrature(x: f64): f64 {
  if (x > ERFC_UNDERFLOW) return 0;
  let sum: f64 = 0;
  for (let n = TERMS; n > 0; n--) sum += load<f64>(weights + 8 * n) / (STEP * STEP * n * n + x * x);
  const scaled = (STEP / Math.PI) * (2 * x * sum + 1 / x);
  const pole = x < Math.PI / STEP ? 2 / Math.expm1((2 * Math.PI * x) / STEP) : 0;
  const high = <f64>(<f32>x);
  return scaled * Math.exp((high - x) * (high + x)) * Math.exp(-high * high) - pole;
}

export function erf(x: f64): f64 {
  return abs(x) < SERIES_LIMIT ? erfSeries(x) : copysign(1 - erfcQuadrature(abs(x)), x);
}

export function erfc(x: f64): f64 {
  if (abs(x) < SERIES_LIMIT) return 1 - erfSeries(x);
  return x > 0 ? erfcQuadrature(x) : 2 - erfcQuadrature(-x);
}
