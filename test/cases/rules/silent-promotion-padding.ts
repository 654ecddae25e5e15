import * as torch from "tensor-sleuth";

const padding = torch.zeros([2]);
const ids = torch.cat([torch.tensor([2n, 1n]), padding]); // expect error: silent-promotion "float32"
torch.ones([4, 3]).indexSelect(0, ids);
