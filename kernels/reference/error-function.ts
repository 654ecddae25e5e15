/** Below this the Maclaurin series is used, and from it on the quadrature. */
const SERIES_LIMIT = 0.5;
/** Both sums are below half a float64 ULP after this many terms. */
const TERMS = 13;
/** The trapezoid rule's relative error is about exp(-π² / STEP²), here 7e-18. */
const STEP = 0.5;
const ERFC_UNDERFLOW = 28;

const squaredNodes = Float64Array.from({ length: TERMS }, (_, i) => ((i + 1) * STEP) ** 2);
const weights = squaredNodes.map((square) => Math.exp(-square));

function erfSeries(x: number): number {
  let sum = 0;
  for (let n = TERMS; n > 0; n--) sum = ((-x * x) / n) * (1 / (2 * n + 1) + sum);
  return (2 / Math.sqrt(Math.PI)) * (1 + sum) * x;
}

/** The trapezoid rule on erfc(x) = 2x/π · exp(-x²) · ∫ exp(-t²) / (t² + x²) dt, over t > 0. */
function erfcQuadrature(x: number): number {
  if (x > ERFC_UNDERFLOW) return 0;
  let sum = 0;
  for (let i = TERMS - 1; i >= 0; i--) sum += weights[i] / (squaredNodes[i] + x * x);
  const scaled = (STEP / Math.PI) * (2 * x * sum + 1 / x);
  const pole = x < Math.PI / STEP ? 2 / Math.expm1((2 * Math.PI * x) / STEP) : 0;
  // `high` squares exactly; the rounding of x² would cost hundreds of ULPs in the tail.
  const high = Math.fround(x);
  return scaled * Math.exp((high - x) * (high + x)) * Math.exp(-high * high) - pole;
}

export function erf(x: number): number {
  const magnitude = Math.abs(x);
  return magnitude < SERIES_LIMIT ? erfSeries(x) : Math.sign(x) * (1 - erfcQuadrature(magnitude));
}

export function erfc(x: number): number {
  if (Math.abs(x) < SERIES_LIMIT) return 1 - erfSeries(x);
  return x > 0 ? erfcQuadrature(x) : 2 - erfcQuadrature(-x);
}
