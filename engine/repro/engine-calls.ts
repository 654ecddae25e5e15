/** An ATen op as a call of the snippet API. */
import { isIdentifier } from "./names";
import { CannotShow, functionName, type Step, type Term } from "./program";

/** The API takes their arguments in ATen's order, and their keywords as its options. */
const SAME_ARGUMENTS = new Set(
  `abs acos acosh add addbmm addcdiv addcmul addmm addmv addr all amax amin any argmax argmin
  as_strided asin asinh atan atan2 atanh baddbmm bitwise_and bitwise_left_shift bitwise_not bitwise_or
  bitwise_right_shift bitwise_xor bmm cat ceil clamp clamp_max clamp_min copysign cos cosh cumprod cumsum
  deg2rad detach diagonal div dot eq erf erfc erfinv exp exp2 expand expm1 flip floor floor_divide fmax
  fmin fmod frac full full_like gather ge gt hypot index_add index_copy index_fill index_put index_select
  isinf isnan le lerp linspace log log10 log1p log2 logaddexp logical_and logical_not logical_or logit
  logsumexp lt masked_fill matmul max maximum mean min minimum mm mul mv nan_to_num ne neg ones ones_like
  permute pow prod rad2deg reciprocal relu remainder repeat reshape roll round rsqrt rsub scatter
  scatter_add select sgn sigmoid sign sin sinh sort sqrt squeeze stack sub sum t tan tanh topk transpose
  tril triu trunc unsqueeze var view where xlogy zeros zeros_like arange`.split(/\s+/),
);
const METHODS = new Set(["copy_", "fill_", "zero_"]);
const RENAMED = new Map([
  ["unsafe_view", "reshape"],
  ["alias", "detach"],
  ["lift_fresh", "clone"],
  ["lshift", "bitwiseLeftShift"],
  ["rshift", "bitwiseRightShift"],
  ["euclidean_dist", "cdist"],
  ["linalg_vector_norm", "linalg.vectorNorm"],
  ["silu", "nn.functional.silu"],
  ["gelu", "nn.functional.gelu"],
]);
const REDUCTIONS = ["none", "mean", "sum"];
const IGNORED_KEYWORDS = /^(pin_memory|layout|memory_format|non_blocking)$/;

export interface EngineCall {
  /** A path under `torch`, or a method of the first argument. */
  readonly callee: string;
  readonly isMethod?: boolean;
  readonly args: readonly Term[];
  readonly options: Readonly<Record<string, Term>>;
}

function camelCase(name: string): string {
  return name.replace(/(?<=.)_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

function lossCall(name: string, args: readonly Term[], reduction: Term | undefined): EngineCall {
  const options = {
    reduction: REDUCTIONS[typeof reduction === "number" ? reduction : 1] ?? "mean",
  };
  return { callee: `nn.functional.${camelCase(name)}`, args: args.slice(0, 2), options };
}

function convolutionCall({ args }: Step): EngineCall | null {
  const [input, weight, bias, stride, padding, dilation, isTransposed, , groups] = args;
  if (isTransposed || !Array.isArray(stride) || stride.length > 2) return null;
  const options = { stride, padding, dilation, groups };
  return { callee: `nn.functional.conv${stride.length}d`, args: [input, weight, bias], options };
}

function callOf(step: Step, options: Record<string, Term>): EngineCall | null {
  const { args } = step;
  const name = functionName(step);
  if (step.name.startsWith("functional.")) {
    return { callee: `nn.functional.${camelCase(name)}`, args, options };
  }
  switch (name) {
    case "to_copy":
      if (Object.keys(options).length === 0) return { callee: "clone", args, options };
      return { callee: "to", isMethod: true, args, options };
    case "clone":
      return {
        callee: step.kwargs.memory_format === "contiguous_format" ? "contiguous" : "clone",
        args,
        options,
      };
    case "softmax":
    case "log_softmax":
      return { callee: camelCase(name), args: args.slice(0, 2), options };
    case "cdist_forward":
      return { callee: "cdist", args: args.slice(0, 3), options };
    case "mse_loss":
      return lossCall(name, args, args[2]);
    case "binary_cross_entropy":
      return args[2] ? null : lossCall(name, args, args[3]);
    case "convolution":
      return convolutionCall(step);
  }
  if (METHODS.has(name)) return { callee: name, isMethod: true, args: args.slice(0, 2), options };
  const isSame = SAME_ARGUMENTS.has(name.replace(/_$/, ""));
  const callee = isSame ? camelCase(name) : RENAMED.get(name);
  return callee ? { callee, args, options } : null;
}

export function engineCall(step: Step): EngineCall {
  const keywords = Object.entries(step.kwargs).filter(
    ([key, term]) => term !== null && !IGNORED_KEYWORDS.test(key),
  );
  const options = Object.fromEntries(keywords.map(([key, term]) => [camelCase(key), term]));
  const call = Object.keys(options).every(isIdentifier) && callOf(step, options);
  if (!call) throw new CannotShow(`the snippet API has no function for ${step.name}`);
  return call;
}
