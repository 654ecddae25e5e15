import * as torch from "tensor-sleuth";

const column = torch.randn([4, 1]);
console.log(column.sub(torch.randn([4])).square().mean().item()); // expect: silent-broadcast
const square = torch.rand([3, 3]);
console.log(square.div(square.sum(1)).toList()); // expect: silent-broadcast "keepdim: true"
console.log(torch.tensor([-3.5, 7]).to("uint8").toList()); // expect: invalid-cast "-3.5"

const rows = torch.tensor([1, 20], { dtype: "int8" });
const cells = rows.mul(10); // expect error: int-overflow "200" "-56"
torch.zeros([300]).gather(0, cells.to("int64"));
