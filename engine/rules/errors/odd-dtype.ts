/** Which of a call's tensors has the wrong dtype, and which dtype it should have. */
import { isFloat } from "../../../kernels/dtype";
import type { Trace } from "../../trace/trace";
import type { Operand, TensorCall } from "./failure";
import { convertsModule, type History, historyOf, isLayerTensor, makesLayer } from "./origins";

export interface OddDtype {
  readonly operand: Operand;
  readonly wanted: string;
  readonly history: History;
  /** False where its dtype agrees with the others', and the call has no kernel for it. */
  readonly clashes: boolean;
}

const INDEX_PARAMETERS = /^(index|indices|offsets)\b/;
const MASK_PARAMETERS = /^(mask|condition)$/;
/** The least oddness. Of two layers that disagree, the one made or cast later is blamed. */
const OF_A_LAYER = 1;
const CLASS_LOSSES = /nll_?loss|cross_?entropy/i;

/** The dtypes that a parameter takes whatever the other tensors are. The first is the usual one. */
function fixedDtypes({ callee, operands }: TensorCall, operand: Operand): string[] | null {
  const { parameter, value } = operand;
  if (MASK_PARAMETERS.test(parameter)) return ["bool"];
  if (INDEX_PARAMETERS.test(parameter)) {
    return /^index(_put_?)?$/.test(callee) ? ["int64", "int32", "bool"] : ["int64", "int32"];
  }
  if (/^(embedding|one_hot)/i.test(callee) && !/weight/.test(parameter)) return ["int64"];
  const holdsClasses =
    parameter === "target" && CLASS_LOSSES.test(callee) && !/binary/.test(callee);
  return holdsClasses && value.shape.length < operands[0].value.shape.length ? ["int64"] : null;
}

/** More is less likely to be the dtype that the user meant to compute in. */
function oddnessOf(trace: Trace, { value }: Operand, history: History): number {
  const origin = history.at(0)?.op;
  if (!isFloat(value.dtype) && !value.dtype.startsWith("complex")) return 6;
  if (origin?.autocast) return 5;
  if (isLayerTensor(trace, value) || makesLayer(trace, origin) || convertsModule(origin))
    return OF_A_LAYER;
  if (value.dtype === "float64") return 4;
  return value.dtype === "float32" ? 3 : 2;
}

export function oddDtypeIn(trace: Trace, call: TensorCall): OddDtype {
  const odd = (operand: Operand, wanted: string, clashes: boolean): OddDtype => {
    return { operand, wanted, clashes, history: historyOf(trace, operand.value, "dtype") };
  };
  const free: Operand[] = [];
  for (const operand of call.operands) {
    const allowed = fixedDtypes(call, operand);
    if (!allowed) free.push(operand);
    else if (!allowed.includes(operand.value.dtype)) return odd(operand, allowed[0], true);
  }
  const ranked = free
    .map((operand) => {
      const history = historyOf(trace, operand.value, "dtype");
      return {
        operand,
        oddness: oddnessOf(trace, operand, history),
        since: history.at(0)?.op.index ?? 0,
      };
    })
    .sort((a, b) => b.oddness - a.oddness || (a.oddness === OF_A_LAYER ? b.since - a.since : 0))
    .map(({ operand }) => operand);
  const [oddest = call.operands[0]] = ranked;
  const standard = ranked.findLast(({ value }) => value.dtype !== oddest.value.dtype);
  if (standard) return odd(oddest, standard.value.dtype, true);
  const narrowIndex = call.operands.find(
    (each) => !free.includes(each) && each.value.dtype === "int32",
  );
  if (narrowIndex) return odd(narrowIndex, "int64", true);
  return odd(oddest, "float32", false);
}
