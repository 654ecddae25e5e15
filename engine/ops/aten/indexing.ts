/** Reading and writing elements that index tensors or masks pick. */
import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import { indexedPositions } from "../lowering/advanced-index";
import type { Builder } from "../lowering/builder";
import { assignAt, checkedIndex, nonzeroPositions } from "../lowering/positions";
import { broadcastShapes, expand, narrow, squeeze } from "../lowering/views";
import { bool, ignored, ints, list, optional, tensor, withDefault } from "../parameters";
import { selfDtype, sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";

const indices = list(optional(tensor));
const accumulate = withDefault(bool, false);

export const index = defineOp({
  name: "aten.index.Tensor",
  aliases: ["aten._unsafe_index.Tensor"],
  out: ["aten.index.Tensor_out"],
  mixesDevices: true,
  args: { self: tensor, indices },
  dtype: selfDtype,
  lower: (args, p) => p.take(args.self, indexedPositions(args.self.shape, args.indices, p)),
});

function written(self: View, positions: View, values: View, adds: boolean, p: Builder): View {
  return adds ? p.put("sum", self, positions, values) : assignAt(self, positions, values, p);
}

export const indexPut = defineOp({
  name: "aten.index_put.default",
  aliases: ["aten._index_put_impl.default"],
  inPlace: true,
  mixesDevices: true,
  args: { self: tensor, indices, values: tensor, accumulate, unsafe: ignored },
  dtype: ({ self, values }) => sharedDtype({ self, values }),
  lower(args, p) {
    const positions = indexedPositions(args.self.shape, args.indices, p);
    const extraDims = args.values.shape.slice(positions.shape.length).map((_, dim) => dim);
    const values = expand(squeeze(args.values, extraDims), positions.shape);
    return written(args.self, positions, values, args.accumulate, p);
  },
});

export const unsafeIndexPut = defineOp({
  ...indexPut,
  name: "aten._unsafe_index_put.default",
  aliases: [],
  inPlace: false,
});

function flatPositions(self: Tensor, picks: Tensor, p: Builder): View {
  return checkedIndex(picks, elementCount(self.shape), "from the end", p);
}

export const take = defineOp({
  name: "aten.take.default",
  out: ["aten.take.out"],
  args: { self: tensor, index: tensor },
  dtype: selfDtype,
  lower: (args, p) => p.take(args.self, flatPositions(args.self, args.index, p)),
});

export const put = defineOp({
  name: "aten.put.default",
  inPlace: true,
  args: { self: tensor, index: tensor, source: tensor, accumulate },
  dtype: ({ self, source }) => sharedDtype({ self, source }),
  lower(args, p) {
    const positions = flatPositions(args.self, args.index, p);
    const values = p.reshape(args.source, positions.shape);
    return written(args.self, positions, values, args.accumulate, p);
  },
});

function broadcastWithMask(self: Tensor, mask: Tensor): View[] {
  if (mask.dtype !== "bool") {
    throw new Misuse(`mask must be bool, not ${mask.dtype}: compare it, or cast it with bool()`);
  }
  const shape = broadcastShapes([self.shape, mask.shape]);
  return [expand(self, shape), expand(mask, shape)];
}

function selected(self: Tensor, mask: Tensor, p: Builder): View {
  const [x, chosen] = broadcastWithMask(self, mask);
  return p.take(x, nonzeroPositions(chosen, p));
}

export const maskedSelect = defineOp({
  name: "aten.masked_select.default",
  out: ["aten.masked_select.out"],
  args: { self: tensor, mask: tensor },
  dtype: selfDtype,
  lower: ({ self, mask }, p) => selected(self, mask, p),
});

export const maskedScatter = defineOp({
  name: "aten.masked_scatter.default",
  inPlace: true,
  args: { self: tensor, mask: tensor, source: tensor },
  dtype: ({ self, source }) => sharedDtype({ self, source }),
  lower({ self, mask, source }, p) {
    const [x, chosen] = broadcastWithMask(self, mask);
    const supply = elementCount(source.shape);
    p.require(
      p.le(p.sum(chosen), supply),
      `the mask picks more elements than the ${supply} of source: pass one for each`,
    );
    const turns = p.reshape(p.sub(p.scan("sum", p.flatten(chosen), 0), 1), x.shape);
    return p.where(chosen, p.take(source, turns), x);
  },
});

export const maskedScatterBackward = defineOp({
  name: "aten.masked_scatter_backward.default",
  args: { grad_output: tensor, mask: tensor, sizes: ints },
  dtype: ({ grad_output }) => grad_output.dtype,
  lower({ grad_output, mask, sizes }, p) {
    const source = selected(grad_output, mask, p);
    const [used] = source.shape;
    const count = elementCount(sizes);
    if (used > count) throw new Misuse(`the mask picks ${used} elements of only ${count}`);
    const padded = p.assemble([count], p.dtype, 0, [
      { source, place: (whole) => narrow(whole, 0, 0, used) },
    ]);
    return p.reshape(padded, sizes);
  },
});
