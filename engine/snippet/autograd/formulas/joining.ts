/** Ops that join, pad, repeat or reorder elements. */
import { aten } from "../../runtime/dispatch";
import { formula, type Formulas, unary, wrap } from "../formula";

function padding(name: string) {
  return unary(
    ({ g, self, pad }) => aten(`${name}_backward.default`, [g, self, pad]),
    "padding>pad",
  );
}

function triangle(name: string) {
  return unary(({ g, diagonal = 0 }) => aten(`${name}.default`, [g, diagonal]), "diagonal");
}

const negated = (numbers: unknown) => [numbers].flat().map((number) => 0 - Number(number));

export const joining: Formulas = {
  cat: formula("tensors dim", {
    tensors({ g, tensors, dim }) {
      const along = wrap(dim, g);
      let start = 0;
      return tensors.map(({ shape }) => {
        // An empty vector may be joined to tensors of any shape.
        if (shape.length !== g.shape.length) return null;
        start += shape[along];
        return g.narrow(along, start - shape[along], shape[along]);
      });
    },
  }),
  stack: formula("tensors dim", {
    tensors: ({ g, tensors, dim = 0 }) => tensors.map((_, i) => g.select(dim, i)),
  }),
  constant_pad_nd: unary(({ g, pad }) => aten("constant_pad_nd.default", [g, negated(pad)]), "pad"),
  reflection_pad1d: padding("reflection_pad1d"),
  reflection_pad2d: padding("reflection_pad2d"),
  replication_pad1d: padding("replication_pad1d"),
  replication_pad2d: padding("replication_pad2d"),
  flip: unary(({ g, dims }) => aten("flip.default", [g, dims]), "dims"),
  roll: unary(
    ({ g, shifts, dims = [] }) => aten("roll.default", [g, negated(shifts), dims]),
    "shifts dims",
  ),
  repeat: unary(({ g, self, repeats }) => {
    const counts = (repeats as number[]).map(Number);
    if (counts.length === 0) return g;
    const sizes = counts.map((_, dim) => self.shape[dim - counts.length + self.shape.length] ?? 1);
    const tiles = g.reshape(counts.flatMap((count, dim) => [count, sizes[dim]]));
    return tiles.sum(counts.map((_, dim) => 2 * dim)).view(self.shape);
  }, "repeats"),
  tril: triangle("tril"),
  triu: triangle("triu"),
  diag_embed: unary(
    ({ g, offset = 0, dim1 = -2, dim2 = -1 }) => aten("diagonal.default", [g, offset, dim1, dim2]),
    "offset dim1 dim2",
  ),
};
