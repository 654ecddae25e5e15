/** The oracle keeps no strides: it lists, for every element of a view, its place in the base. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { snippetRecorder } from "../../support/snippet";

const { record } = snippetRecorder();
const SAMPLING = { seed: 20, numRuns: 150 };
const text = JSON.stringify;

interface Model {
  shape: number[];
  at(coordinates: number[]): number;
}

function dense(shape: number[]): Model {
  const at = (coordinates) => coordinates.reduce((sum, c, dim) => sum * shape[dim] + c, 0);
  return { shape, at };
}

function cellsOf({ shape, at }: Model): number[] {
  const all = shape.reduce<number[][]>(
    (prefixes, size) =>
      prefixes.flatMap((prefix) => Array.from({ length: size }, (_, c) => [...prefix, c])),
    [[]],
  );
  return all.map(at);
}

const counting = (shape: number[]) =>
  `torch.arange(${cellsOf(dense(shape)).length}).view(${text(shape)})`;
const printed = (name: string) =>
  `console.log(JSON.stringify([${name}.shape, [${name}.toList()].flat(Infinity)]));`;

/** Each makes a method call and its effect from free numbers, or null if it does not apply. */
type Step = (model: Model, dim: number, a: number, b: number) => [string, Model] | null;

const steps: Step[] = [
  ({ shape, at }, dim, a) => {
    const other = a % shape.length;
    const swap = (items) => items.with(dim, items[other]).with(other, items[dim]);
    return [`transpose(${dim}, ${other})`, { shape: swap(shape), at: (c) => at(swap(c)) }];
  },
  ({ shape, at }, dim, a, b) => {
    const [start, step] = [a % (shape[dim] + 1), 1 + (b % 3)];
    const slices = [...Array(dim).fill(":"), `${start}::${step}`];
    return [
      `index(${text(slices)})`,
      {
        shape: shape.with(dim, Math.ceil((shape[dim] - start) / step)),
        at: (c) => at(c.with(dim, start + c[dim] * step)),
      },
    ];
  },
  ({ shape, at }, dim, a) => {
    if (shape[dim] === 0) return null;
    const index = a % shape[dim];
    return [
      `select(${dim}, ${index - shape[dim]})`,
      { shape: shape.toSpliced(dim, 1), at: (c) => at(c.toSpliced(dim, 0, index)) },
    ];
  },
  ({ shape, at }, dim) => [
    `unsqueeze(${dim})`,
    { shape: shape.toSpliced(dim, 0, 1), at: (c) => at(c.toSpliced(dim, 1)) },
  ],
  ({ shape, at }, dim) => {
    if (shape[dim] % 2 !== 0) return null;
    const halved = shape.toSpliced(dim, 1, shape[dim] / 2, 2);
    const merged = (c) => c.toSpliced(dim, 2, 2 * c[dim] + c[dim + 1]);
    return [`view(${text(halved)})`, { shape: halved, at: (c) => at(merged(c)) }];
  },
  ({ shape, at }, dim, a) => {
    if (dim + 1 >= shape.length) return null;
    const offset = (a % 3) - 1;
    const [row, column] = [Math.max(-offset, 0), Math.max(offset, 0)];
    const length = Math.max(Math.min(shape[dim] - row, shape[dim + 1] - column), 0);
    return [
      `diagonal(${offset}, ${dim}, ${dim + 1})`,
      {
        shape: [...shape.toSpliced(dim, 2), length],
        at: (c) => at(c.slice(0, -1).toSpliced(dim, 0, c.at(-1)! + row, c.at(-1)! + column)),
      },
    ];
  },
  ({ shape, at }, dim, a, b) => {
    if (shape[dim] === 0) return null;
    const size = 1 + (a % shape[dim]);
    // The windows must not overlap, or a write through them would be undefined.
    const step = size + (b % 2);
    return [
      `unfold(${dim}, ${size}, ${step})`,
      {
        shape: [...shape.with(dim, Math.floor((shape[dim] - size) / step) + 1), size],
        at: (c) => at(c.slice(0, -1).with(dim, c[dim] * step + c.at(-1)!)),
      },
    ];
  },
];

test("a write through a chain of views changes just those elements of the base", async () => {
  const free = fc.nat(59);
  const chain = fc.array(fc.tuple(fc.constantFrom(...steps), free, free, free), {
    minLength: 1,
    maxLength: 5,
  });
  const shapes = fc.array(fc.integer({ min: 2, max: 6 }), { minLength: 1, maxLength: 3 });

  const cases = fc.sample(fc.tuple(shapes, chain), SAMPLING).map(([shape, choices]) => {
    let model = dense(shape);
    let view = "base";
    for (const [step, dim, a, b] of choices) {
      const taken = model.shape.length > 0 && step(model, dim % model.shape.length, a, b);
      if (taken) [view, model] = [`${view}.${taken[0]}`, taken[1]];
    }
    const cells = cellsOf(model);
    const after = cellsOf(dense(shape));
    cells.forEach((cell, turn) => (after[cell] += 1000 * turn + 1000));
    const code =
      `{ const base = ${counting(shape)}; const view = ${view}; ${printed("view")} ` +
      `view.add_(${counting(model.shape)}.add(1).mul(1000)); ${printed("base")} }`;
    return { code, expected: [text([model.shape, cells]), text([shape, after])] };
  });

  const { lines, stderr } = await record(cases.map(({ code }) => code));
  expect(stderr).toBe("");
  cases.forEach(({ code, expected }, i) => {
    expect(lines.slice(2 * i, 2 * i + 2), code).toEqual(expected);
  });
});

function stretched({ shape, at }: Model, to: number[]): Model {
  const own = (c) => shape.map((size, dim) => (size === 1 ? 0 : c.at(dim - shape.length)));
  return { shape: to, at: (c) => at(own(c)) };
}

test("operands broadcast from their last dimensions, or are refused", async () => {
  const shapes = fc.array(fc.constantFrom(0, 1, 1, 2, 3, 3), { maxLength: 4 });

  const cases = fc.sample(fc.tuple(shapes, shapes), SAMPLING).map(([a, b]) => {
    const code =
      `try { const sum = ${counting(a)}.mul(1000).add(${counting(b)}); ${printed("sum")} } ` +
      `catch (error) { console.log(/do not broadcast/.test(error.message) ? "refused" : error); }`;
    const rank = Math.max(a.length, b.length);
    const pairs = Array.from({ length: rank }, (_, i) => [a, b].map((s) => s.at(i - rank) ?? 1));
    if (pairs.some(([m, n]) => m !== n && m !== 1 && n !== 1)) return { code, expected: "refused" };
    const shape = pairs.map(([m, n]) => (m === 1 ? n : m));
    const [left, right] = [a, b].map((own) => cellsOf(stretched(dense(own), shape)));
    return { code, expected: text([shape, left.map((cell, i) => 1000 * cell + right[i])]) };
  });

  const { lines } = await record(cases.map(({ code }) => code));
  expect(cases.map(({ expected }) => expected)).toContain("refused");
  cases.forEach(({ code, expected }, i) => expect(lines[i], code).toBe(expected));
});
