import { exportBundle } from "../bundle/export";
import { unpackBundle } from "../bundle/open";
import { assignmentsIn } from "../inspect/assignments/assignments";
import { diffOp } from "../inspect/diff";
import { opDetail, opRows } from "../inspect/ops";
import { randomView } from "../inspect/random-view";
import { ignoreComment } from "../inspect/source/ignore-comment";
import { tensorDetail, tensorTile } from "../inspect/tensors";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { Method, Params, Result } from "../protocol";
import { buildReport, summarize } from "../report/report";
import { recoverRun } from "../run/run";
import { TraceFolder } from "../trace/trace-folder";
import { diagnose } from "./doctor";
import { OpenTraces } from "./open-traces";
import type { Runs } from "./runs";

export type Handlers = { [M in Method]: (params: Params<M>) => Promise<Result<M>> };

export function createHandlers(lanes: EngineLanes, runs: Runs): Handlers {
  const traces = new OpenTraces();
  const inTrace =
    <P extends { trace: string }, R>(answer: (folder: TraceFolder, params: P) => R | Promise<R>) =>
    (params: P) =>
      traces.use(params.trace, (folder) => answer(folder, params));

  return {
    async run(request) {
      traces.forget(request.trace);
      const create = (location: string) =>
        TraceFolder.create(location, request.script, request.budgetBytes);
      const run = async (folder: TraceFolder) => {
        await runs.run(request, folder, lanes);
        return summarize(folder.trace);
      };
      return traces.use(request.trace, run, create);
    },
    async cancel({ trace }) {
      await runs.cancel(trace);
      return null;
    },
    recover: inTrace((folder, { cause, status }) => {
      recoverRun(folder, cause, status);
      return summarize(folder.trace);
    }),
    summary: inTrace((folder) => summarize(folder.trace)),
    report: inTrace((folder) => buildReport(folder.trace)),
    source: inTrace((folder) => folder.source),
    ops: inTrace((folder, { start, count }) => opRows(folder, start, count)),
    op: inTrace((folder, { index }) => opDetail(folder, index)),
    tensor: inTrace((folder, { value }) => tensorDetail(folder, value)),
    tile: inTrace((folder, { value, window }) => tensorTile(folder, value, window)),
    diff: inTrace((folder, params) => diffOp(folder, lanes, params)),
    random: inTrace((folder) => randomView(folder.trace.random)),
    assignments: inTrace((folder, { file, text }) => assignmentsIn(folder.trace, file, text)),
    ignoreComment: async (params) => ignoreComment(params),
    exportBundle: inTrace((folder, { path }) => exportBundle(folder, path)),
    async openBundle({ trace, path }) {
      traces.forget(trace);
      lanes.pytorch.delete(trace);
      const opened = await unpackBundle(path, trace);
      return traces.use(
        trace,
        (folder) => summarize(folder.trace),
        () => opened,
      );
    },
    doctor: (params) => diagnose(lanes, params),
  };
}
