import { formatShape } from "../ops/lowering/views";
import { opTable } from "../ops/table";
import { type DrawView, type OpDetail, type OpRow, RECORDED } from "../protocol";
import { describeState } from "../random/describe";
import { reportOp } from "../report/report";
import { twinSentence } from "../report/twins";
import { tensorIds } from "../trace/arguments";
import type { Argument, Draw } from "../trace/events";
import type { Op, Trace } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { describeGenerator } from "./random-tracks";
import { tensorRow } from "./tensors";

const LONGEST_SOURCE_LINE = 300;

function rowOf(trace: Trace, lines: readonly string[], op: Op): OpRow {
  const { file, line } = op.site;
  const source = file === trace.start.file && line !== null ? lines.at(line - 1) : undefined;
  return {
    ...reportOp(trace, op),
    outputs: op.results.map((value) => tensorRow(trace, value)),
    source: source?.trim().slice(0, LONGEST_SOURCE_LINE) ?? null,
    random: op.draw !== undefined,
    finished: op.finished,
  };
}

function linesOf(folder: TraceFolder): string[] {
  return folder.source.split(/\r\n|\r|\n/);
}

export function opRows(folder: TraceFolder, start: number, count: number): OpRow[] {
  const lines = linesOf(folder);
  return folder.trace.ops.slice(start, start + count).map((op) => rowOf(folder.trace, lines, op));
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

/** The recorded result stands on the side of its own device, and a lane on the other. */
function defaultDiff(trace: Trace, op: Op): OpDetail["defaultDiff"] {
  const device = op.results.at(0)?.device ?? "cpu";
  const ids = trace.lanes.map(({ id }) => id);
  const onCpu = ids.includes("torch:cpu") ? "torch:cpu" : "cpu";
  if (device !== "cpu" && op.lane !== "cpu") return { a: onCpu, b: RECORDED };
  const onGpu = ids.find((id) => !["reference", "cpu", "torch:cpu"].includes(id));
  return { a: RECORDED, b: onGpu ?? "reference" };
}

export function opDetail(folder: TraceFolder, index: number): OpDetail {
  const { trace } = folder;
  const op = trace.op(index);
  return {
    ...rowOf(trace, linesOf(folder), op),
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
    defaultDiff: defaultDiff(trace, op),
  };
}
