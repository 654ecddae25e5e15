/** The `_foreach_` ops, which apply another op to each tensor of a list. */
import type { Dtype } from "../../kernels/dtype";
import type { View } from "../../kernels/primitives";
import { type CallArgument, isTensorArgument, Misuse } from "./call";
import { type ComputedOp, defineOp, type OpDefinition } from "./definition";
import type { Builder } from "./lowering/builder";
import { formatShape, select } from "./lowering/views";
import type { Parameter } from "./parameters";
import type { Defaults } from "./promotion";

interface Family {
  name: string;
  /** The overload that it applies. */
  base: string;
  overloads: readonly string[];
  /** The base's parameters that it takes, where those are not all of them. */
  takes?: readonly string[];
  /** The overloads that also exist in place, where those are not all of them. */
  inPlace?: readonly string[];
}

const unary = [
  ["abs", "neg", "sign", "reciprocal", "sqrt", "rsqrt", "sigmoid", "erf", "erfc", "zero"],
  ["exp", "expm1", "log", "log2", "log10", "log1p", "floor", "ceil", "round", "trunc", "frac"],
  ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "copy"],
].flat();

const binary = ["List", "Scalar", "ScalarList"];

const families: readonly Family[] = [
  ...unary.map((name) => ({ name, base: `${name}.default`, overloads: ["default"] })),
  ...["add", "mul", "div"].map((name) => ({
    name,
    base: `${name}.Tensor`,
    overloads: [...binary, "Tensor"],
  })),
  ...["sub", "lerp"].map((name) => ({ name, base: `${name}.Tensor`, overloads: binary })),
  ...["maximum", "minimum", "clamp_min", "clamp_max"].map((name) => ({
    name,
    base: `${name}.default`,
    overloads: binary,
  })),
  ...["addcmul", "addcdiv"].map((name) => ({
    name,
    base: `${name}.default`,
    overloads: ["Scalar", "ScalarList", "Tensor"],
  })),
  {
    name: "pow",
    base: "pow.Tensor_Tensor",
    overloads: [...binary, "ScalarAndTensor"],
    inPlace: binary,
  },
  { name: "clone", base: "clone.default", overloads: ["default"], inPlace: [] },
  { name: "max", base: "amax.default", overloads: ["default"], takes: ["self"], inPlace: [] },
  {
    name: "norm",
    base: "linalg_vector_norm.default",
    overloads: ["Scalar"],
    takes: ["self", "ord", "dtype"],
    inPlace: [],
  },
];

type Given = Record<string, CallArgument | undefined>;

/** The base op parses the argument, one item at a time. */
const unparsed: Parameter<CallArgument | undefined> = { parse: (argument) => argument };

function lengthOf(given: Given): number {
  const lengths = Object.values(given)
    .filter(Array.isArray)
    .map((list) => list.length);
  if (lengths.length === 0 || lengths[0] === 0)
    throw new Misuse("it needs a list of at least one tensor");
  if (lengths.every((length) => length === lengths[0])) return lengths[0];
  throw new Misuse(`the lists must be equally long, but their lengths are ${formatShape(lengths)}`);
}

/** `addcmul` and `addcdiv` can take their list of numbers as a 1-d tensor. */
function itemOf(argument: CallArgument | undefined, name: string, index: number) {
  if (Array.isArray(argument)) return argument[index];
  return name === "value" && isTensorArgument(argument) ? select(argument, 0, index) : argument;
}

function itemsOf(base: ComputedOp, given: Given, defaults: Defaults) {
  return Array.from({ length: lengthOf(given) }, (_, index) => {
    const bound = Object.entries(base.args).map(([name, { parse }]) => [
      name,
      parse(itemOf(given[name], name, index), name),
    ]);
    const args = Object.fromEntries(bound) as Record<string, unknown>;
    return { args, dtype: base.dtype(args, defaults) as Dtype };
  });
}

function defineForeach(family: Family, base: ComputedOp): OpDefinition {
  const { overloads, inPlace = overloads, takes = Object.keys(base.args) } = family;
  const [name, ...aliases] = overloads.map(
    (overload) => `aten._foreach_${family.name}.${overload}`,
  );
  return defineOp({
    name,
    aliases,
    inPlace: inPlace.map((overload) => `aten._foreach_${family.name}_.${overload}`),
    mixesDevices: base.mixesDevices,
    args: Object.fromEntries(takes.map((parameter) => [parameter, unparsed])),
    dtype: (given, defaults) => itemsOf(base, given, defaults).map(({ dtype }) => dtype),
    lower: (given, p) =>
      itemsOf(base, given, p).map(({ args, dtype }) => {
        const forItem: Builder = Object.assign(Object.create(p) as Builder, { dtype });
        return base.lower(args, forItem) as View;
      }),
  });
}

export function foreachOps(definitions: readonly OpDefinition[]): OpDefinition[] {
  return families.map((family) => {
    const base = definitions.find(({ name }) => name === `aten.${family.base}`);
    if (base?.kind !== "computed") throw new Error(`aten.${family.base} is not defined.`);
    return defineForeach(family, base);
  });
}
