import { describeBackend } from "../support/backend-suite";
import { describeAccuracy } from "./kernels-accuracy";
import { openTestGpu } from "./kernels-adapter";

const { backend } = await openTestGpu();

describeBackend("webgpu", async () => backend, { float64: false, flushesSubnormals: true });
describeAccuracy("webgpu", backend);
