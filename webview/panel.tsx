import type { PanelState } from "../engine/protocol";
import { CommandButton } from "./controls/buttons";
import { Callout } from "./controls/callout";
import { RunContext } from "./run-context";
import { RunView } from "./run-view";

export function Panel({ state }: { state: PanelState }) {
  switch (state.kind) {
    case "empty":
      return (
        <div class="welcome">
          <p>
            Open a TypeScript, JavaScript or Python file and run it, to see each op's tensors and
            how CPU and GPU differ.
          </p>
          <CommandButton command="runSnippet">Run Snippet</CommandButton>
          <p>Or look at a run that someone sent you. None of its code runs.</p>
          <CommandButton command="openBundle" secondary>
            Open Repro Bundle
          </CommandButton>
        </div>
      );
    case "starting":
      return (
        <div class="welcome" role="status">
          <Callout tone="busy" title={`Starting ${state.file}…`} />
          <CommandButton command="cancel" secondary>
            Cancel
          </CommandButton>
        </div>
      );
    case "failed":
      return (
        <div class="welcome" role="alert">
          <Callout tone="error" title={`Could not run ${state.file}`}>
            <p class="verbatim">{state.message}</p>
          </Callout>
          <CommandButton command="runSnippet">Run Snippet</CommandButton>
        </div>
      );
    case "run":
      return (
        <RunContext.Provider value={state.run}>
          <RunView key={state.run.id} />
        </RunContext.Provider>
      );
  }
}
