import type { HostTensor } from "../../kernels/elements";
import type { Finding } from "../protocol";
import type { Op, Trace, Value } from "../trace/trace";

/** What a rule may look at. Values come on request, and null means that they were dropped. */
export interface Analysis {
  readonly trace: Trace;
  read(value: Value): HostTensor | null;
  /** One of an op's results in float64, from its recorded inputs. */
  reference(op: Op, result: Value): Promise<HostTensor | null>;
}

export type Rule = (analysis: Analysis) => Promise<Finding[]>;
