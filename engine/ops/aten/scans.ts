import { defineOp } from "../definition";
import { leadsTo, withOneZero } from "../lowering/picks";
import { atLeast1d, coordinatesIn, isSameValue, takeAlong } from "../lowering/positions";
import { totalDtype } from "../lowering/reduction";
import { wrapDim } from "../lowering/views";
import { dtype, int, optional, tensor } from "../parameters";

export const totals = (["sum", "prod"] as const).map((fn) =>
  defineOp({
    name: `aten.cum${fn}.default`,
    inPlace: true,
    out: [`aten.cum${fn}.out`],
    args: { self: tensor, dim: int, dtype: optional(dtype) },
    outSetsDtype: true,
    dtype: totalDtype,
    lower: ({ self, dim }, p) => p.scan(fn, p.promote(self, p.dtype), dim),
  }),
);

export const extremes = (["max", "min"] as const).map((fn) =>
  defineOp({
    name: `aten.cum${fn}.default`,
    out: [`aten.cum${fn}.out`],
    args: { self: tensor, dim: int },
    dtype: ({ self }) => [self.dtype, "int64"],
    lower(args, p) {
      const x = atLeast1d(args.self);
      const dim = wrapDim(args.dim, x.shape.length);
      const isRecord = isSameValue(x, p.scan(fn, x, dim), p);
      const index = p.scan("max", p.where(isRecord, coordinatesIn(x.shape, p)[dim], 0), dim);
      return [takeAlong(x, dim, index, p), index].map((part) => p.reshape(part, args.self.shape));
    },
    withoutTies(args, outputs, p) {
      const [x, values, index] = [args.self, ...outputs].map(atLeast1d);
      const dim = wrapDim(args.dim, x.shape.length);
      const looksBack = p.le(index, coordinatesIn(x.shape, p)[dim]);
      return [withOneZero(values, p), leadsTo(values, x, dim, index, p), looksBack];
    },
  }),
);
