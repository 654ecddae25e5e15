import * as torch from "tensor-sleuth";

const layer = new torch.nn.Linear(3, 2);
const narrow = torch.ones([4, 3]).to("float16"); // expect error: dtype-mismatch "is float16" "the cast on line 4"
const doubled = narrow.mul(2);
layer.forward(doubled);
