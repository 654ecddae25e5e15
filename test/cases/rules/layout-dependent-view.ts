import * as torch from "tensor-sleuth";

const sums = torch.empty([3]); // expect: uninitialized "3 elements"
sums.add_(torch.ones([3]));
console.log(sums.sum().item());

const heads = torch.ones([2, 3, 4]).transpose(0, 1);
heads.view([3, 8]); // expect error: layout-dependent "strides [4, 12, 1]" "line 7" "reshape"
