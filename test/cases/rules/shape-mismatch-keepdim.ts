import * as torch from "tensor-sleuth";

const counts = torch.ones([4, 6]);
const totals = counts.sum(1); // expect error: shape-mismatch "[4, 6] into [4]" "[4, 1]"
const padded = totals.add(1);
counts.div(padded);
