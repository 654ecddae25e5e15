import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { snippetRecorder } from "../support/snippet";

const { record, scratch } = snippetRecorder();
const SEPARATOR = "\n====\n";

/** Prints each pair of expressions, one in a snippet and one in PyTorch, and expects the same text. */
async function expectSameText(pairs: string[][], prelude = { snippet: "", python: "" }) {
  const program = scratch.script(
    "twin.py",
    "import torch",
    "from math import inf as Infinity, nan as NaN",
    "true, false = True, False",
    prelude.python,
    ...pairs.map(([ours, theirs = ours]) => `print(${theirs}, end=${JSON.stringify(SEPARATOR)})`),
  );
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON!;
  const expected = execFileSync(python, [program], { encoding: "utf8" }).replaceAll("\r", "");
  const { stdout, stderr } = await record([
    prelude.snippet,
    ...pairs.map(([ours]) => `console.log(${ours}); console.log("====");`),
  ]);
  const labelled = (text: string) => text.split(SEPARATOR).map((part, i) => [pairs[i]?.[0], part]);
  expect(stderr).toBe("");
  expect(labelled(stdout)).toEqual(labelled(expected));
}

function literal(data: string, dtype: string): string[] {
  return [
    `torch.tensor(${data}, { dtype: "${dtype}" })`,
    `torch.tensor(${data}, dtype=torch.${dtype})`,
  ];
}

test("tensors print as PyTorch's do", async () => {
  const floats = [
    "1.5",
    "3",
    "NaN",
    "[]",
    "[[], []]",
    "[0, 0]",
    "[-0.0, 1]",
    "[1, 1000]",
    "[1, 1001]",
    "[0.00005]",
    "[200000000]",
    "[0.03125, 0.09375, -0.15625]",
    "[100005, 1, 100015]",
    "[1e-40, 1e30, 0]",
    "[NaN, Infinity, -Infinity]",
    "[NaN, 1, -Infinity]",
    "[[0.5, -Infinity], [0, 12.25]]",
    "[9.99996, 0.5]",
  ];
  const shapes = [
    "[30]",
    "[1000]",
    "[1001]",
    "[2, 3, 4]",
    "[2, 2, 2, 2]",
    "[6, 200]",
    "[40, 40]",
    "[7, 2, 8, 11]",
    "[0, 3]",
  ];
  const count = (shape: string) => JSON.parse(shape).reduce((a: number, b: number) => a * b);
  const endings = [
    "",
    ".int()",
    ".bool()",
    ".half()",
    ".div(8).sub(4)",
    ".double().div(-1024)",
    ".transpose(0, -1)",
  ];
  await expectSameText([
    ...["float32", "float64", "float16", "bfloat16"].flatMap((dtype) =>
      floats.map((data) => literal(data, dtype)),
    ),
    ...["int64", "uint8", "bool"].flatMap((dtype) =>
      ["7", "[]", "[[0, 100]]"].map((data) => literal(data, dtype)),
    ),
    ...shapes.flatMap((shape) =>
      endings.map((ending) => [`torch.arange(${count(shape)}).view(${shape})${ending}`]),
    ),
    ...Array.from({ length: 30 }, (_, length) => [`torch.ones([${length}]).half()`]),
  ]);
});

test("the API gives PyTorch's values, shapes and dtypes", async () => {
  const x = "x = torch.arange(24).view([2, 3, 4]); m = x.select(0, 1).float()";
  const alike = [
    "x.add(2)",
    "x.add(0.5)",
    "x.sub(x.half())",
    "x.mul(true)",
    "x.div(2)",
    "x.neg().relu()",
    "m.div(8).exp()",
    "x.eq(3)",
    "x.ne(m)",
    "x.lt(m)",
    "x.le(12)",
    "x.gt(2.5)",
    "x.ge(m)",
    "x.sum()",
    "x.sum([0, 2])",
    "x.sum(-1, true)",
    "m.mean()",
    "m.mean(0)",
    "m.softmax(-1)",
    "m.mm(m.t())",
    "x.bmm(x.transpose(1, 2))",
    "torch.addmm(m.sum(1), m, m.t())",
    "x.permute([2, 0, 1]).reshape([-1, 6])",
    "x.flatten()",
    "x.flatten(1)",
    "x.sum().flatten()",
    "x.narrow(2, -3, 2)",
    "m.unsqueeze(1).expand([-1, 2, 4])",
    "m.unsqueeze(0).squeeze()",
    "m.t().contiguous().view([12])",
    "m.detach().clone().fill_(2).div_(4).sub_(m)",
    "m.to(x)",
    "m.neg().div(5).long()",
    "m.bfloat16().cpu()",
    "torch.arange(2, 11, 3)",
    "torch.arange(0, 1, 0.25)",
    "torch.eye(2)",
    "torch.eye(2, 3)",
    "torch.tensor([true, false])",
  ];
  await expectSameText(
    [
      ...alike.map((code) => [code]),
      ["x.add(torch.float(2))", "x.add(2.0)"],
      ["x.sub(x, { alpha: 3 })", "x.sub(x, alpha=3)"],
      [
        "torch.addmm(m.sum(1), m, m.t(), { beta: 2, alpha: 0.5 })",
        "torch.addmm(m.sum(1), m, m.t(), beta=2, alpha=0.5)",
      ],
      [
        'x.sum({ dim: 1, keepdim: true, dtype: "float16" })',
        "x.sum(dim=1, keepdim=True, dtype=torch.float16)",
      ],
      ['x.softmax({ dim: 0, dtype: "float64" })', "x.softmax(dim=0, dtype=torch.float64)"],
      ['x.index([-1, "1:", null, "::2"])', "x[-1, 1:, None, ::2]"],
      ['x.index(["...", "-3:-1"])', "x[..., -3:-1]"],
      ['x.index([null, "...", 0, null])', "x[None, ..., 0, None]"],
      ['x.index([":", "5:9"])', "x[:, 5:9]"],
      ['x.index([":", "::2"]).stride().join(" ")', "*x[:, ::2].stride()"],
      ["torch.full([2], 3)", "torch.full([2], 3.0)"],
      ["torch.full([2], 3n)", "torch.full([2], 3)"],
      ["torch.tensor([1n, 2n])", "torch.tensor([1, 2])"],
      ["torch.arange(torch.float(3))", "torch.arange(3.0)"],
      ["torch.fullLike(x, 7)", "torch.full_like(x, 7)"],
      ['torch.onesLike(m, { dtype: "int8" })', "torch.ones_like(m, dtype=torch.int8)"],
      ["(torch.manualSeed(1), torch.rand([5]))", "torch.manual_seed(1) and torch.rand([5])"],
      ["torch.randn([2, 3])"],
      ["torch.randLike(m)", "torch.rand_like(m)"],
    ],
    { snippet: `const ${x.replace(";", ",")};`, python: x },
  );
});

test("assertClose accepts and refuses what PyTorch's does, and names the same elements", async () => {
  const sides = [
    ["[1, 2]", "[1, 2.001]"],
    ["[1, 2]", "[1, 2.01]"],
    ["[1, 2]", "[1, 2.000001]"],
    ["[1, 2]", "[1, 2.1]"],
    ["1", "2"],
    ["[[100, 1], [3, 0]]", "[[110, 2], [3, 0]]"],
    ["[1, NaN]", "[1, NaN]"],
    ["[Infinity]", "[Infinity]"],
    ["[1, 2]", "[1, Infinity]"],
    ["[]", "[]"],
  ];
  const pairs = ["float16", "bfloat16", "float32", "float64"].flatMap((dtype) =>
    sides.map((both) => {
      const [actual, expected] = both.map((data) => literal(data, dtype));
      return [0, 1].map((language) => `outcome(${actual[language]}, ${expected[language]})`);
    }),
  );
  // The two languages write floats differently, so the sizes of the differences are left out.
  const pattern = String.raw`are not \w+|\d+ / \d+ \(.*?\)|at index \(.*?\)`;
  await expectSameText(pairs, {
    snippet: `function outcome(a, b) { try { torch.testing.assertClose(a, b); return "close"; }
      catch (error) { return error.message.match(RegExp(${JSON.stringify(pattern)}, "g")).join(); } }`,
    python: [
      "import re",
      "def outcome(a, b):",
      "    try: torch.testing.assert_close(a, b); return 'close'",
      `    except AssertionError as error: return ",".join(re.findall(r"${pattern}", str(error)))`,
    ].join("\n"),
  });
});
