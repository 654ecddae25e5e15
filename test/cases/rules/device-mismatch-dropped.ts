import * as torch from "tensor-sleuth";

const layer = new torch.nn.Linear(3, 2).to("gpu");
const batch = torch.ones([4, 3]);
batch.to("gpu"); // expect error: device-mismatch "which is dropped" "is on cpu"
layer.forward(batch);
