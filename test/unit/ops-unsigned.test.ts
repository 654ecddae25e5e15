import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { describeUnsigned } from "../support/unsigned-suite";

const { reference, cpu } = new EngineLanes({ noGpu: null });

describeUnsigned(reference);
describeUnsigned(cpu);
