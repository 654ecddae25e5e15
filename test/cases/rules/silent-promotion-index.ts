import * as torch from "tensor-sleuth";

const values = torch.arange(8);
const ends = torch.tensor([2n, 6n]);
const middles = ends.div(2); // expect error: silent-promotion "floorDivide"
console.log(values.indexSelect(0, middles.add(1)).toList());
