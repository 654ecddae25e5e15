import { type ComputeDtype, type Dtype, isFloat } from "../../../kernels/dtype";
import {
  type FloatFunction,
  floatFunctions,
  type MapFunction,
  type View,
} from "../../../kernels/primitives";
import { type Conversions, type Input, type Loaded, viewOf } from "./casts";
import { broadcastShapes, expand } from "./views";

const byWidth: readonly ComputeDtype[] = [
  "bool",
  "int32",
  "uint32",
  "int64",
  "uint64",
  "float32",
  "float64",
];

export function mapNode(fn: MapFunction, dtype: ComputeDtype, operands: readonly View[]): Loaded {
  const shape = broadcastShapes(operands.map((operand) => operand.shape));
  const expanded = operands.map((operand) => expand(operand, shape));
  return viewOf({ kind: "map", fn, dtype, shape, operands: expanded });
}

/** The elementwise primitives. Operands broadcast, and are widened to a common type. */
export function elementwise({ float, cast, computeDtypeOf, convert, toFloat }: Conversions) {
  function commonType(inputs: readonly Input[], least: ComputeDtype): ComputeDtype {
    const hasView = inputs.some((input) => typeof input === "object");
    const types = inputs.map((input): ComputeDtype => {
      if (typeof input === "object") return computeDtypeOf(input.node.dtype);
      if (typeof input === "boolean") return "bool";
      if (typeof input === "bigint") return hasView ? "int32" : "int64";
      return hasView && Number.isInteger(input) ? "int32" : float;
    });
    return byWidth[Math.max(...[least, ...types].map((type) => byWidth.indexOf(type)))];
  }

  function apply(fn: MapFunction, inputs: Input[], least: ComputeDtype, result?: "bool"): Loaded {
    const type = commonType(inputs, least);
    const operands = inputs.map((input) => cast(input, type));
    return mapNode(fn, result ?? type, operands);
  }

  const unary = (fn: MapFunction, least: ComputeDtype) => (x: Input) => apply(fn, [x], least);
  const binary = (fn: MapFunction, least: ComputeDtype) => (a: Input, b: Input) =>
    apply(fn, [a, b], least);
  const comparison = (fn: MapFunction) => (a: Input, b: Input) =>
    apply(fn, [a, b], "int32", "bool");

  const functions = Object.fromEntries(floatFunctions.map((fn) => [fn, unary(fn, float)]));
  const lt = comparison("lt");
  const le = comparison("le");

  /**
   * An operand of an op whose common dtype is `dtype`. A number or 0-d tensor that is wider than a
   * float `dtype` keeps its precision, as in most of PyTorch's kernels; the allowance knows that
   * others round it.
   */
  function promote(x: Input, dtype: Dtype): Loaded {
    if (!isFloat(dtype)) return convert(x, dtype);
    if (typeof x !== "object") return toFloat(x);
    if (("dtype" in x ? x.dtype : x.node.dtype) === dtype) return toFloat(x);
    return x.shape.length === 0 ? apply("mul", [x, 1], float) : convert(x, dtype);
  }

  return {
    ...(functions as Record<FloatFunction, (x: Input) => Loaded>),
    promote,
    neg: unary("neg", "int32"),
    abs: unary("abs", "int32"),
    add: binary("add", "int32"),
    sub: binary("sub", "int32"),
    mul: binary("mul", "int32"),
    /** Truncates on integers. */
    div: binary("div", "int32"),
    /** C's `fmod`. */
    rem: binary("rem", "int32"),
    pow: binary("pow", "int32"),
    maximum: binary("max", "int32"),
    minimum: binary("min", "int32"),
    atan2: binary("atan2", float),
    copysign: binary("copysign", float),
    isnan: (x: Input) => apply("isnan", [x], float, "bool"),
    signbit: (x: Input) => apply("signbit", [x], float, "bool"),
    eq: comparison("eq"),
    ne: comparison("ne"),
    lt,
    le,
    gt: (a: Input, b: Input) => lt(b, a),
    ge: (a: Input, b: Input) => le(b, a),
    not: unary("not", "bool"),
    and: binary("and", "bool"),
    or: binary("or", "bool"),
    xor: binary("xor", "bool"),
    shl: binary("shl", "int32"),
    shr: binary("shr", "int32"),
    mulhi: binary("mulhi", "uint32"),
    where(condition: Input, ifTrue: Input, ifFalse: Input): Loaded {
      const type = commonType([ifTrue, ifFalse], "bool");
      const operands = [cast(condition, "bool"), cast(ifTrue, type), cast(ifFalse, type)];
      return mapNode("select", type, operands);
    },
  };
}
