import * as torch from "tensor-sleuth";

const first = new torch.nn.Linear(3, 6);
const second = new torch.nn.Linear(5, 2); // expect error: shape-mismatch "made for 5, and is given 6"
second.forward(first.forward(torch.ones([4, 3])).relu());
