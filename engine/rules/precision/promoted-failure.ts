/** A promotion changed a tensor's dtype, and a later op refused it for that. */
import { dtypes, isDtype, isFloat } from "../../../kernels/dtype";
import type { Op, Trace, Value } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { failureOf } from "../evidence/comparisons";
import { baseName, valuesReadBy, writersOf } from "../evidence/dataflow";
import { fatalOp } from "../evidence/outcomes";
import { lineKey, lineText } from "../evidence/places";
import { blame, linkAt, opText, typeText } from "../evidence/wording";

export const PROMOTES =
  /^(add|sub|rsub|mul|div|true_divide|floor_divide|remainder|fmod|pow|where|cat|stack|maximum|minimum|clamp(_min|_max)?|lerp|addcmul|addcdiv)$/;
const ABOUT_DTYPES = /dtype|type|\b(double|float|half|bfloat16|long)\b/i;
const WANTS_INTEGERS = /\b(long|int|int32|int64|integers?|integral|indices|index)\b/i;
/** An error that Python raised has no op, so its tensor is sought among this many last ops. */
const LAST_OPS = 6;
const LONGEST_CHAIN = 6;

interface Promotion {
  readonly op: Op;
  /** The operand that had the dtype that was wanted. */
  readonly narrow: Value;
  /** From the promotion to the op that wrote what was refused. */
  readonly path: Op[];
}

/** Walks back for as long as the dtype stays, so a cast that the script asked for ends the search. */
function promotionBehind(value: Value, isWanted: (dtype: string) => boolean): Promotion | null {
  const next = new Map<Op, Op | null>(writersOf(value).map((op) => [op, null]));
  let earliest: Omit<Promotion, "path"> | null = null;
  for (const op of next.keys()) {
    const operands = valuesReadBy(op).slice(baseName(op) === "where" ? 1 : 0);
    const narrow = operands.find(({ dtype }) => isWanted(dtype));
    const promotes = narrow && PROMOTES.test(baseName(op)) && op.writes.length === 0;
    if (promotes && (!earliest || op.index < earliest.op.index)) earliest = { op, narrow };
    // Beyond a promotion of integers lies only the float that they met.
    if (promotes && !isFloat(narrow.dtype)) continue;
    for (const source of operands.filter(({ dtype }) => dtype === value.dtype).flatMap(writersOf)) {
      if (!next.has(source)) next.set(source, op);
    }
  }
  if (!earliest) return null;
  const path: Op[] = [];
  for (let op: Op | null | undefined = earliest.op; op; op = next.get(op)) path.push(op);
  return { ...earliest, path };
}

function isNarrowerFloat(dtype: string, than: string): boolean {
  return isFloat(dtype) && isDtype(than) && dtypes[dtype].bytes < dtypes[than].bytes;
}

/** Of an op that takes indices, the operands that should be integers. */
function indexOperands(op: Op): readonly Value[] {
  const name = baseName(op);
  if (/^(bincount|one_hot|repeat_interleave|bitwise_.*)$/.test(name)) return op.inputs;
  if (name.startsWith("index_put")) return op.inputs.slice(1, -1);
  return name === "index" ? op.inputs.slice(1) : op.inputs.slice(1, 2);
}

function refusedPromotion({ trace, ops }: Analysis, message: string): Promotion | null {
  const raiser = fatalOp(trace);
  const unread = ops.slice(-LAST_OPS).flatMap(({ results }) => results);
  const suspects = raiser?.inputs ?? unread.filter(({ readers }) => readers.length === 0).reverse();
  for (const value of suspects.filter(({ dtype }) => isFloat(dtype))) {
    const isOffered = (dtype: string) =>
      raiser
        ? raiser.inputs.some((input) => input.dtype === dtype)
        : [dtype, value.dtype].every((name) => message.includes(`torch.${name}`));
    const isIndex = raiser
      ? indexOperands(raiser).includes(value) && WANTS_INTEGERS.test(message)
      : /only integer tensors|indices must|used as indices|index tensor/.test(message);
    if (isIndex && /out of (range|bounds)|size|shape|device/i.test(message)) continue;
    if (!isIndex && !ABOUT_DTYPES.test(message.replace(/\S*device type\S*/g, ""))) continue;
    const promotion = promotionBehind(value, (dtype) =>
      isIndex ? dtype.includes("int") : isNarrowerFloat(dtype, value.dtype) && isOffered(dtype),
    );
    if (promotion) return promotion;
  }
  return null;
}

function nameText(trace: Trace, value: Value): string {
  const name = trace.storages.nameOf(value);
  return name ? `\`${name}\` (${typeText(value)})` : typeText(value);
}

function fixFor(trace: Trace, { op, narrow }: Promotion, wide: Value | undefined): string {
  if (!isFloat(narrow.dtype)) {
    const floors = trace.start.language === "python" ? "`//`" : "`floorDivide`";
    return baseName(op) === "div"
      ? `Divide with ${floors}, which keeps integers.`
      : "Keep every operand an integer, or round the result and cast it with `.long()`.";
  }
  const name = wide && trace.storages.nameOf(wide);
  const dtype = trace.start.language === "python" ? `torch.${narrow.dtype}` : `"${narrow.dtype}"`;
  return `Make ${name ? `\`${name}\`` : "the wider operand"} ${narrow.dtype} where it is created, or cast it with \`.to(${dtype})\`.`;
}

export function promotedFailure(analysis: Analysis): Suspicion[] {
  const { trace } = analysis;
  const failure = failureOf(trace);
  if (!failure) return [];
  const [reason] = failure.message.split("\n");
  const promotion = refusedPromotion(analysis, reason);
  if (!promotion) return [];
  const { op, narrow, path } = promotion;
  const { dtype } = op.results[0];
  const wide = op.inputs.find((input) => input.dtype === dtype);
  const partner = wide ? ` with ${nameText(trace, wide)}` : "";
  const account = `${opText(trace, op)} of ${nameText(trace, narrow)}${partner} gives ${dtype}`;
  const raiser = fatalOp(trace);
  const site = raiser?.site ?? { ...op.site, file: failure.file, line: failure.line };
  const refusal = `${raiser ? opText(trace, raiser) : "The call"} on ${lineText(site, op.site)}`;
  const maker = wide && (writersOf(wide).at(0) ?? wide.producer);
  const lines = new Map(path.map((each) => [lineKey(each.site), each]));
  lines.delete(lineKey(op.site));
  const carriers = [...lines.values()].slice(0, LONGEST_CHAIN);
  return [
    {
      rule: "silent-promotion",
      severity: "error",
      ...blame(op),
      message: `Silent promotion to ${dtype}. ${account}. ${refusal} then raises: ${reason}`,
      fix: fixFor(trace, promotion, wide),
      chain: [
        ...(maker ? [linkAt(maker.site, `${nameText(trace, wide)} is made here`, maker)] : []),
        linkAt(op.site, account, op),
        ...carriers.map((each) => linkAt(each.site, `${opText(trace, each)} stays ${dtype}`, each)),
        linkAt(site, `raises: ${reason}`, raiser ?? undefined),
      ],
      spoils: [...analysis.flow.downstream([op]).keys(), ...(raiser ? [raiser] : [])],
    },
  ];
}
