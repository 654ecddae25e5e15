import * as torch from "tensor-sleuth";

const left = torch.tensor([
  [1, 2],
  [3, 4],
]);
const right = torch.tensor([
  [5, 6],
  [7, 8],
]);

// In row-major order, [[1, 3], [2, 4]] is not [[1, 2], [3, 4]].
const byRows = left.reshape([4]).mul(2);
const byColumns = left.t().reshape([4]).mul(2);
if (torch.equal(byRows, byColumns)) throw new Error("a transpose changed nothing");

// 2048 + 1 is a tie in float16 and rounds to even, so adding the ones in turn loses both.
const half = { dtype: "float16" } as const;
const terms = torch.tensor([2048, 1, 1], half);
const one = terms.select(0, 1);
const inTurn = terms.select(0, 0).add(one).add(one); // expect error: path-divergence "within rounding" "gap of 2" "rtol: 0.002"
torch.testing.assertClose(left.mm(right), right.t().mm(left.t()).t());
torch.testing.assertClose(inTurn, terms.sum(), { rtol: 0, atol: 0 });
