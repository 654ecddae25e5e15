import { isFloat } from "../../../kernels/dtype";
import type { Op, Trace } from "../../trace/trace";
import { deviceOf } from "./placement";

const CUDNN_OPS = /conv|rnn|lstm|gru/;
const PRODUCTS = /^aten\.\w*(mm|matmul|linear|attention|transformer)/;

/** A setting that trades precision for speed. */
export interface LooseSetting {
  readonly ops: RegExp;
  readonly device: string;
  readonly dtype: string;
  readonly name: string;
  readonly value: string;
  /** Whether it holds although the script never asked for it. */
  readonly isDefault: boolean;
  readonly description: string;
  readonly fix: string;
}

const looseSettings: readonly LooseSetting[] = [
  {
    ops: CUDNN_OPS,
    device: "cuda",
    dtype: "float32",
    name: "cudnn.allow_tf32",
    value: "true",
    isDefault: true,
    description: "PyTorch lets cuDNN use TF32 by default.",
    fix: "Set `torch.backends.cudnn.allow_tf32 = False` before this line, at some cost in speed.",
  },
  {
    ops: PRODUCTS,
    device: "cuda",
    dtype: "float32",
    name: "cuda.matmul.allow_tf32",
    value: "true",
    isDefault: false,
    description: "TF32 is switched on for matrix products here.",
    fix: 'Set `torch.backends.cuda.matmul.allow_tf32 = False`, or `torch.set_float32_matmul_precision("highest")`, before this line.',
  },
  {
    ops: PRODUCTS,
    device: "cuda",
    dtype: "float16",
    name: "cuda.matmul.allow_fp16_accumulation",
    value: "true",
    isDefault: false,
    description: "float16 accumulation is switched on for matrix products here.",
    fix: "Set `torch.backends.cuda.matmul.allow_fp16_accumulation = False` before this line.",
  },
  {
    ops: PRODUCTS,
    device: "cpu",
    dtype: "float32",
    name: "float32_matmul_precision",
    value: "medium",
    isDefault: false,
    description: 'At the precision "medium", a float32 product may use bfloat16.',
    fix: 'Call `torch.set_float32_matmul_precision("highest")` before this line.',
  },
];

export function looseSettingOf(trace: Trace, op: Op): LooseSetting | undefined {
  return looseSettings.find(
    ({ ops, device, dtype, name, value }) =>
      op.settings[name] === value &&
      ops.test(op.name) &&
      op.inputs.at(0)?.dtype === dtype &&
      deviceOf(trace, op) === device,
  );
}

/** For an op that is off with no setting to blame. */
export function fixFor(trace: Trace, op: Op, otherDevice: string): string {
  const dtype = op.results.at(0)?.dtype ?? "";
  const elsewhere = `run this step on ${otherDevice}`;
  // Neither WebGPU nor Metal has float64.
  const lacksWider = dtype === "float32" && /^(gpu|mps)$/.test(deviceOf(trace, op));
  if (!isFloat(dtype) || dtype === "float64" || lacksWider) {
    return `Move the inputs and ${elsewhere}.`;
  }
  const cast = dtype === "float32" ? "float64, with `.double()`" : "float32, with `.float()`";
  return `Do this step in ${cast} on its inputs, or ${elsewhere}.`;
}
