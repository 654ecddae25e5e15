import { formatShape } from "../../ops/lowering/views";
import { opTable } from "../../ops/table";
import type { DrawView, OpDetail, OpRow } from "../../protocol";
import { describeState } from "../../random/describe";
import { reportOp } from "../../report/report";
import { twinSentence } from "../../report/twins";
import { tensorIds } from "../../trace/arguments";
import type { Argument, Draw } from "../../trace/events";
import type { Op, Trace } from "../../trace/trace";
import type { TraceFolder } from "../../trace/trace-folder";
import { describeGenerator } from "../random-tracks";
import { tensorRow } from "../tensors";
import { OpIndex } from "./op-index";
import type { ScriptLayout } from "./script-layout";

function rowOf(trace: Trace, script: ScriptLayout, op: Op): OpRow {
  return {
    ...reportOp(trace, op),
    outputs: op.results.map((value) => tensorRow(trace, value)),
    source: script.textAt(op.site.file, op.site.line),
    random: op.draw !== undefined,
    finished: op.finished,
  };
}

export function opRows(folder: TraceFolder, start: number, count: number): OpRow[] {
  const { script } = OpIndex.of(folder);
  return folder.trace.ops.slice(start, start + count).map((op) => rowOf(folder.trace, script, op));
}

export function argumentText(trace: Trace, argument: Argument): string {
  if (Array.isArray(argument)) {
    return `[${argument.map((item) => argumentText(trace, item)).join(", ")}]`;
  }
  if (argument === null) return "None";
  if (typeof argument !== "object") return String(argument);
  if ("float" in argument) return String(argument.float).replace(/^-?\d+$/, "$&.0");
  if (!("tensor" in argument)) return "int" in argument ? argument.int : argument.other;
  const { dtype, shape, device } = trace.value(argument.tensor);
  return `${dtype}${formatShape(shape)} ${device}`;
}

/** The op's arguments, by ATen's names where the engine knows them. */
function namedArguments(op: Op): [string, Argument][] {
  const names = Object.keys(opTable.get(op.name)?.definition.args ?? {});
  const positional = op.args.map((argument, i): [string, Argument] => [
    names[i] ?? `#${i + 1}`,
    argument,
  ]);
  return [...positional, ...Object.entries(op.kwargs)];
}

function drawView({ generator, before, after }: Draw): DrawView {
  return {
    generator: describeGenerator(generator),
    before: describeState(before),
    after: describeState(after),
  };
}

export function opDetail(folder: TraceFolder, index: number): OpDetail {
  const { trace } = folder;
  const op = trace.op(index);
  return {
    ...rowOf(trace, OpIndex.of(folder).script, op),
    arguments: namedArguments(op).map(([name, argument]) => ({
      name,
      text: argumentText(trace, argument),
      tensors: tensorIds(argument).map((id) => tensorRow(trace, trace.value(id))),
    })),
    ...(op.twin?.comparison && {
      eager: {
        sentence: twinSentence(op.twin.comparison),
        results: op.twin.pairs.map(({ eager }) => tensorRow(trace, eager)),
      },
    }),
    draw: op.draw ? drawView(op.draw) : null,
    error: op.raised ? `${op.raised.type}: ${op.raised.message}` : null,
  };
}
