/** Logical, bitwise and shift ops. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import { pair, promoted, promotedPair, refuseBool } from "../lowering/operands";
import { tensor } from "../parameters";

const connectives = ["and", "or", "xor"] as const;

function refuseFloat(dtype: Dtype): Dtype {
  if (!isFloat(dtype)) return dtype;
  throw new Misuse(`it needs integers or bools, but got ${dtype}: compare or cast the input first`);
}

/** Python's operators, such as `__and__` for `&` and `__iand__` for `&=`. */
function operatorOverloads(name: string): string[] {
  return [`aten.__${name}__.Tensor`, `aten.__${name}__.Scalar`];
}

export const logical = connectives.map((name) =>
  defineOp({
    name: `aten.logical_${name}.default`,
    inPlace: true,
    out: [`aten.logical_${name}.out`],
    args: { self: tensor, other: tensor },
    dtype: () => "bool",
    lower: ({ self, other }, p) => p[name](p.cast(self, "bool"), p.cast(other, "bool")),
  }),
);

export const logicalNot = defineOp({
  name: "aten.logical_not.default",
  inPlace: true,
  out: ["aten.logical_not.out"],
  args: { self: tensor },
  dtype: () => "bool",
  lower: ({ self }, p) => p.not(p.cast(self, "bool")),
});

export const bitwise = connectives.map((name) => {
  const op = `aten.bitwise_${name}`;
  return defineOp({
    name: `${op}.Tensor`,
    aliases: [`${op}.Scalar`, `${op}.Scalar_Tensor`, ...operatorOverloads(name)],
    inPlace: [`${op}_.Tensor`, `${op}_.Scalar`, ...operatorOverloads(`i${name}`)],
    out: [`${op}.Tensor_out`, `${op}.Scalar_out`],
    args: pair,
    dtype: (args, defaults) => refuseFloat(promoted(args, defaults)),
    lower: (args, p) => p[name](...promotedPair(args, p)),
  });
});

export const bitwiseNot = defineOp({
  name: "aten.bitwise_not.default",
  inPlace: true,
  out: ["aten.bitwise_not.out"],
  args: { self: tensor },
  dtype: ({ self }) => refuseFloat(self.dtype),
  lower: ({ self }, p) => p.not(self),
});

const directions = [
  { op: "aten.bitwise_left_shift", operator: "lshift", primitive: "shl" },
  { op: "aten.bitwise_right_shift", operator: "rshift", primitive: "shr" },
] as const;

export const shifts = directions.map(({ op, operator, primitive }) =>
  defineOp({
    name: `${op}.Tensor`,
    aliases: [`${op}.Tensor_Scalar`, `${op}.Scalar_Tensor`, ...operatorOverloads(operator)],
    inPlace: [`${op}_.Tensor`, `${op}_.Tensor_Scalar`, ...operatorOverloads(`i${operator}`)],
    out: [`${op}.Tensor_out`, `${op}.Tensor_Scalar_out`],
    args: pair,
    dtype: (args, defaults) => refuseBool(refuseFloat(promoted(args, defaults))),
    lower: (args, p) => p[primitive](...promotedPair(args, p)),
  }),
);
