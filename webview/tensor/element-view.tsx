import type { TensorRef } from "../../engine/protocol";
import { useRequest } from "../use-request";
import { IndexInput } from "./index-input";
import { same } from "./same";
import type { Viewing } from "./viewing";

function inBytes(bits: string): string {
  return bits.replace(/\d{8}(?=\d)/g, "$& ");
}

/** The element under the cursor: where it is, its full value and its bits. */
export function ElementView({ tensor, viewing }: { tensor: TensorRef; viewing: Viewing }) {
  const { cursor, cut } = viewing;
  const params = { tensor, at: cursor };
  const answer = useRequest("element", params);
  const element = same(answer?.params.tensor, tensor) ? answer?.result : null;
  const busy = !same(answer?.params, params);

  // The other dimensions have their fields beside their sliders.
  const index = (dimension: number) =>
    dimension === cut.rowAxis || dimension === cut.columnAxis ? (
      <IndexInput
        viewing={viewing}
        dimension={dimension}
        onIndex={(typed) => viewing.goTo(cursor.with(dimension, typed))}
      />
    ) : (
      cursor[dimension]
    );
  return (
    <div class="tensor-element" role="group" aria-label="Element at the cursor" aria-busy={busy}>
      <div class="element-value code">
        {cursor.length > 0 && (
          <span>[{cursor.map((_, dimension) => [dimension > 0 && ", ", index(dimension)])}] =</span>
        )}
        <output aria-label="Value">{element?.text ?? "…"}</output>
      </div>
      <dl class="element-bits">
        {element?.fields.map(({ label, bits }) => (
          <div>
            <dt class="muted">{label}</dt>
            <dd>{element.fields.length === 1 ? inBytes(bits) : bits}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
