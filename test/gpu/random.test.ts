import { describeRandomOracle } from "../support/random-oracle";
import { openTestGpu } from "./kernels-adapter";

const { backend } = await openTestGpu();

describeRandomOracle("webgpu", backend, { float64: false });
