/** The messages between the extension and the panel. The panel never learns a trace's path. */
import type { Params, Result } from "./requests";
import type { RunSummary } from "./views";

/** The engine's requests that the panel may make. All of them only read the run on show. */
export const panelMethods = ["ops", "op", "tensor", "tile", "diff", "random"] as const;
export type PanelMethod = (typeof panelMethods)[number];
export type PanelParams<M extends PanelMethod> = Omit<Params<M>, "trace">;

/** The commands that the panel's buttons stand for, without their `tensorSleuth.` prefix. */
export const panelCommands = ["runSnippet", "cancel", "openBundle", "showOutput"] as const;
export type PanelCommand = (typeof panelCommands)[number];

/** A tensor that the editor asks the panel to show. Each request has a higher `serial`. */
export interface TensorFocus {
  op: number;
  value: number;
  serial: number;
}

export interface PanelRun {
  id: number;
  summary: RunSummary;
  /** The name of the bundle that the run was opened from. */
  bundle: string | null;
  focus?: TensorFocus;
}

export type PanelState =
  | { kind: "empty" }
  | { kind: "starting"; file: string }
  | { kind: "failed"; file: string; message: string }
  | { kind: "run"; run: PanelRun };

export type ToPanel =
  | { type: "state"; state: PanelState }
  | { type: "result"; id: number; result: Result<PanelMethod> }
  | { type: "failure"; id: number; message: string };

export interface PanelRequest<M extends PanelMethod = PanelMethod> {
  type: "request";
  id: number;
  run: number;
  method: M;
  params: PanelParams<M>;
}

export type FromPanel =
  | { type: "ready" }
  | PanelRequest
  | { type: "reveal"; file: string; line: number }
  | { type: "command"; command: PanelCommand };
