/** Elementwise ops that choose among their operands. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { promoted, roundedPair, storedOperand } from "../lowering/operands";
import { formatShape } from "../lowering/views";
import { type Operand, operand, optional, tensor } from "../parameters";
import { type Defaults, resultType, selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

function notAMask(name: string, { dtype }: Tensor): Misuse {
  return new Misuse(`${name} must be a bool tensor, not ${dtype}: compare it, or cast it to bool`);
}

export const where = defineOp({
  name: "aten.where.self",
  aliases: ["aten.where.ScalarSelf", "aten.where.ScalarOther", "aten.where.Scalar"],
  out: ["aten.where.self_out"],
  args: { condition: tensor, self: operand, other: operand },
  dtype: promoted,
  lower(args, p) {
    const { condition } = args;
    if (!["bool", "uint8"].includes(condition.dtype)) throw notAMask("condition", condition);
    return p.where(condition, ...roundedPair(args, p));
  },
});

export const maskedFill = defineOp({
  name: "aten.masked_fill.Scalar",
  aliases: ["aten.masked_fill.Tensor"],
  inPlace: true,
  args: { self: tensor, mask: tensor, value: operand },
  dtype: selfDtype,
  lower({ self, mask, value }, p) {
    if (mask.dtype !== "bool") throw notAMask("mask", mask);
    if (typeof value === "object" && value.shape.length > 0) {
      throw new Misuse(
        `value must be a number or a 0-d tensor, not of the shape ${formatShape(value.shape)}: ` +
          `use where() to take elements from a tensor`,
      );
    }
    return p.where(mask, storedOperand(value, p), self);
  },
});

interface Limits {
  self: Tensor;
  min?: Operand | null;
  max?: Operand | null;
}

function clampDtype({ self, min = null, max = null }: Limits, defaults: Defaults): Dtype {
  return resultType([self, min, max], defaults);
}

function limited({ self, min = null, max = null }: Limits, p: Builder): View {
  if (min === null && max === null) throw new Misuse("there is no limit: pass min, max or both");
  // CUDA takes a float limit beyond the dtype's range.
  const limit = (x: Operand) => (isFloat(p.dtype) ? p.convert(x, p.dtype) : storedOperand(x, p));
  const value = p.promote(self, p.dtype);
  const raised = min === null ? value : p.maximum(value, limit(min));
  return max === null ? raised : p.minimum(raised, limit(max));
}

function clampOverloads(name: string) {
  return {
    name: `aten.${name}.default`,
    aliases: [`aten.${name}.Tensor`],
    inPlace: true,
    out: [`aten.${name}.out`, `aten.${name}.Tensor_out`],
    dtype: clampDtype,
    lower: limited,
  };
}

export const clamp = defineOp({
  ...clampOverloads("clamp"),
  args: { self: tensor, min: optional(operand), max: optional(operand) },
});

export const clampMin = defineOp({
  ...clampOverloads("clamp_min"),
  args: { self: tensor, min: operand },
});
export const clampMax = defineOp({
  ...clampOverloads("clamp_max"),
  args: { self: tensor, max: operand },
});
