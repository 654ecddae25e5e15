import { useContext } from "preact/hooks";
import { type Closeness, counted } from "../../engine/protocol";
import { Icon } from "../controls/icon";
import { send } from "../host";
import { RunContext } from "../run-context";
import { assertionText } from "./wording";

function verdictText({ failing, tolerances }: Closeness): string {
  if (tolerances.length === 0) return "None: a NaN or an infinity on one side fails under any.";
  if (failing === 0) return "The default passes:";
  const passing = tolerances.length > 1 ? "Either of these passes" : "This passes";
  return `The default fails in ${counted(failing, "element")}. ${passing}:`;
}

export function Tolerance({ closeness }: { closeness: Closeness }) {
  const language = useContext(RunContext)?.summary.language ?? "python";
  return (
    <div class="diff-tolerance">
      <h3>Tolerance</h3>
      <p>{verdictText(closeness)}</p>
      <ul>
        {closeness.tolerances.map((tolerance) => {
          const text = assertionText(closeness, tolerance, language);
          return (
            <li>
              <span class="code">{text}</span>
              <button
                class="diff-copy"
                title="Copy"
                aria-label={`Copy ${text}`}
                onClick={() => send({ type: "copy", text })}
              >
                <Icon name="copy" />
              </button>
            </li>
          );
        })}
      </ul>
    </div>
  );
}
