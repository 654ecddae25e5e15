import { elementCount } from "../../../../kernels/layout";
import { handleOf, shown } from "../../runtime/handles";
import { autocastAs } from "../../autograd/precision";
import { refuse, requireAlike } from "../../runtime/refusal";
import type { Tensor } from "../tensor";

const ELLIPSIS = "...";
const TERM = /^[a-zA-Z]*(\.\.\.)?[a-zA-Z]*$/;

/** A letter, or for a dimension under "..." its distance from the last of those. */
type Label = string | number;

interface Labelled {
  tensor: Tensor;
  labels: Label[];
}

function labelsOf(term: string, hidden: number): Label[] {
  const [before, after] = term.split(ELLIPSIS);
  if (after === undefined) return [...before];
  return [...before, ...Array.from({ length: hidden }, (_, i) => hidden - i), ...after];
}

function parse(equation: string, operands: readonly Tensor[]) {
  const fail = (problem: string) => refuse("einsum.default", problem, { operands });
  const [left, right, extra] = equation.replaceAll(" ", "").split("->");
  const terms = left.split(",");
  if (extra !== undefined || ![...terms, right ?? ""].every((term) => TERM.test(term))) {
    fail(`${shown(equation)} is no equation such as "ij,jk->ik"`);
  }
  if (terms.length !== operands.length) {
    fail(`the equation has ${terms.length} terms, but there are ${operands.length} operands`);
  }
  const sizes = new Map<Label, number>();
  const inputs = operands.map((tensor, i): Labelled => {
    const { shape } = handleOf(tensor);
    const labels = labelsOf(terms[i], shape.length - terms[i].replace(ELLIPSIS, "").length);
    if (labels.length !== shape.length) fail(`"${terms[i]}" does not fit operands[${i}]`);
    labels.forEach((label, dim) => {
      const [known, size] = [sizes.get(label) ?? 1, shape[dim]];
      const broadcasts = known === size || known === 1 || size === 1;
      if (!broadcasts || shape[labels.indexOf(label)] !== size) {
        fail(
          `"${typeof label === "string" ? label : ELLIPSIS}" has both sizes ${known} and ${size}`,
        );
      }
      sizes.set(label, size === 1 ? known : size);
    });
    return { tensor, labels };
  });
  const letters = [...left.replace(/[.,]/g, "")];
  const single = letters.filter(
    (letter) => letters.indexOf(letter) === letters.lastIndexOf(letter),
  );
  const hidden = [...sizes.keys()].filter((label) => typeof label === "number").length;
  const output = labelsOf(right ?? ELLIPSIS + single.toSorted().join(""), hidden);
  const odd = output.find((label, i) => !sizes.has(label) || output.indexOf(label) !== i);
  if (odd !== undefined) fail(`"${odd}" must be in an input, and only once in the output`);
  return { inputs, output };
}

/** A label that repeats within one operand takes its diagonal. */
function withoutRepeats({ tensor, labels }: Labelled): Labelled {
  const second = labels.findIndex((label, dim) => labels.indexOf(label) !== dim);
  if (second < 0) return { tensor, labels };
  const first = labels.indexOf(labels[second]);
  return withoutRepeats({
    tensor: tensor.diagonal(0, first, second),
    labels: [...labels.filter((_, dim) => dim !== first && dim !== second), labels[first]],
  });
}

function summedTo({ tensor, labels }: Labelled, kept: readonly Label[]): Labelled {
  const dims = [...labels.keys()].filter((dim) => !kept.includes(labels[dim]));
  if (dims.length === 0) return { tensor, labels };
  return { tensor: tensor.sum(dims), labels: labels.filter((label) => kept.includes(label)) };
}

/** A view with these labels as its dimensions. Those that it lacks get size 1. */
function aligned({ tensor, labels }: Labelled, wanted: readonly Label[]): Tensor {
  const all = [...labels, ...wanted.filter((label) => !labels.includes(label))];
  const padded = all.slice(labels.length).reduce((result) => result.unsqueeze(-1), tensor);
  return padded.permute(wanted.map((label) => all.indexOf(label)));
}

/** The product of two operands, summed over every label but `kept`. */
function contract(first: Labelled, second: Labelled, kept: readonly Label[]): Labelled {
  const left = summedTo(first, [...kept, ...second.labels]);
  const right = summedTo(second, [...kept, ...first.labels]);
  const shared = left.labels.filter((label) => right.labels.includes(label));
  const batch = shared.filter((label) => kept.includes(label));
  const inner = shared.filter((label) => !kept.includes(label));
  const [rows, columns] = [left, right].map((side) =>
    side.labels.filter((label) => !shared.includes(label)),
  );
  const labels = [...batch, ...rows, ...columns];
  if (inner.length === 0) {
    const ordered = labels.toSorted((a, b) => kept.indexOf(a) - kept.indexOf(b));
    return { tensor: aligned(left, ordered).mul(aligned(right, ordered)), labels: ordered };
  }

  function sizeOf(label: Label): number {
    const sizes = [left, right].map((side) => side.tensor.shape[side.labels.indexOf(label)] ?? 1);
    return sizes.find((size) => size !== 1) ?? 1;
  }
  const matrices = (side: Labelled, groups: Label[][]) =>
    aligned(side, groups.flat())
      .expand(groups.flat().map(sizeOf))
      .reshape(groups.map((group) => elementCount(group.map(sizeOf))));
  const product = matrices(left, [batch, rows, inner]).bmm(
    matrices(right, [batch, inner, columns]),
  );
  return { tensor: product.view(labels.map(sizeOf)), labels };
}

/** Sums of products in Einstein's notation, from left to right: "ij,jk->ik" is `mm`. */
export function einsum(equation: string, ...operands: Tensor[] | [readonly Tensor[]]): Tensor {
  const tensors = operands.flat();
  if (typeof equation !== "string" || tensors.length === 0) {
    throw new TypeError('einsum takes an equation such as "ij,jk->ik", and then its tensors.');
  }
  return autocastAs("einsum", tensors, (cast) => sumOfProducts(equation, cast));
}

function sumOfProducts(equation: string, tensors: Tensor[]): Tensor {
  const { inputs, output } = parse(equation, tensors);
  const sums = inputs.some(({ labels }) => labels.some((label) => !output.includes(label)));
  if (sums) requireAlike("einsum.default", { operands: tensors });
  const product = inputs.map(withoutRepeats).reduce((result, next, i) => {
    const later = inputs.slice(i + 1).flatMap(({ labels }) => labels);
    return contract(result, next, [...output, ...later]);
  });
  return aligned(summedTo(product, output), output);
}
