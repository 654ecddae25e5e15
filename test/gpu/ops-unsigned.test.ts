import { EngineLane } from "../../engine/lanes/engine-lane";
import { describeUnsigned } from "../support/unsigned-suite";
import { openTestGpu } from "./kernels-adapter";

const { backend, hardware, software } = await openTestGpu();

describeUnsigned(new EngineLane({ id: "webgpu", hardware, software }, backend));
