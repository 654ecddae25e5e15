import { useEffect, useState } from "preact/hooks";
import type { OpDetail, TensorRow } from "../../engine/protocol";
import { LineLink, Link } from "../controls/buttons";
import { Fact, Facts } from "../controls/facts";
import { Pending } from "../controls/pending";
import { Section } from "../controls/section";
import { DiffView } from "../diff/diff-view";
import { useRun } from "../run-context";
import { TensorView } from "../tensor/tensor-view";
import { useRequest } from "../use-request";
import { shortOpName, tensorText } from "../wording";
import { Checks } from "./checks";
import { OpOrigin } from "./op-origin";

interface InspectorProps {
  onSelectOp(index: number): void;
}

/** The selected op, one of its tensors, and its diff. */
export function OpInspector({ index, onSelectOp }: InspectorProps & { index: number }) {
  const answer = useRequest("op", { index });
  if (!answer?.result) return <Pending answer={answer} />;
  return <OpSections key={answer.result.index} op={answer.result} onSelectOp={onSelectOp} />;
}

/** Each is heeded once, so that coming back to its op later does not scroll the panel. */
const answeredFocuses = new Set<string>();

interface Slot {
  label: string;
  text: string;
  tensor: TensorRow | null;
}

/** The op's arguments and outputs, with a line for each tensor in a list. */
function slotsOf(op: OpDetail): { inputs: Slot[]; outputs: Slot[] } {
  const tensorSlots = (name: string, tensors: TensorRow[]) =>
    tensors.map((tensor, position) => ({
      label: tensors.length > 1 ? `${name}[${position}]` : name,
      text: `${tensorText(tensor)} ${tensor.device}`,
      tensor,
    }));
  return {
    inputs: op.arguments.flatMap<Slot>(({ name, text, tensors }) =>
      tensors.length > 0 ? tensorSlots(name, tensors) : { label: name, text, tensor: null },
    ),
    outputs: [
      ...tensorSlots("result", op.outputs),
      ...tensorSlots("eager", op.eager?.results ?? []),
    ],
  };
}

function OpSections({ op, onSelectOp }: InspectorProps & { op: OpDetail }) {
  const { inputs, outputs } = slotsOf(op);
  const [chosen, setChosen] = useState<string | null>(null);
  const tensors = [...outputs, ...inputs].filter((slot) => slot.tensor);
  const shown = tensors.find((slot) => slot.label === chosen) ?? tensors.at(0);
  const { id, focus } = useRun();
  const [revealed, setRevealed] = useState<number>();
  useEffect(() => {
    if (focus?.op !== op.index || answeredFocuses.has(`${id} ${focus.serial}`)) return;
    answeredFocuses.add(`${id} ${focus.serial}`);
    setChosen(outputs.find(({ tensor }) => tensor?.value === focus.value)?.label ?? null);
    setRevealed(focus.serial);
  });
  const name = shortOpName(op.name);
  const call = op.twinOf ?? op.within;
  return (
    <>
      <Section title="Op" detail={name}>
        <div class="stack">
          <p class="op-heading">
            <span class="code">{op.name}</span> <LineLink at={op} />
          </p>
          {op.eager && <p>{op.eager.sentence}</p>}
          {call !== undefined && (
            <p>
              {op.twinOf === undefined ? "Part of " : "Part of the eager twin of "}
              <Link onClick={() => onSelectOp(call)}>a compiled call</Link>.
            </p>
          )}
          {op.error && <p class="error-message verbatim op-error">{op.error}</p>}
          <Facts>
            <OpOrigin op={op} onSelectOp={onSelectOp} />
            {[...inputs, ...outputs].map((slot) => (
              <Fact label={slot.label}>
                <SlotValue
                  slot={slot}
                  shown={slot === shown}
                  onChoose={() => setChosen(slot.label)}
                />
              </Fact>
            ))}
          </Facts>
          <Checks checks={op.checks} />
        </div>
      </Section>
      {op.draw && (
        <Section title="Generator">
          <div class="stack">
            <Facts>
              <Fact label="generator">{op.draw.generator}</Fact>
              <Fact label="before">{op.draw.before}</Fact>
              <Fact label="after">{op.draw.after}</Fact>
            </Facts>
          </div>
        </Section>
      )}
      {shown?.tensor && (
        <Section title="Tensor" detail={`${shown.label} of ${name}`} revealed={revealed}>
          <TensorView
            key={shown.tensor.value}
            value={shown.tensor.value}
            op={op.index}
            onSelectOp={onSelectOp}
          />
        </Section>
      )}
      {/* No lane runs a compiled call, so it has no second side. */}
      {op.outputs.length > 0 && !op.twin && (
        <Section title="CPU/GPU diff" detail={name}>
          <DiffView op={op} />
        </Section>
      )}
    </>
  );
}

function SlotValue({ slot, shown, onChoose }: { slot: Slot; shown: boolean; onChoose(): void }) {
  if (!slot.tensor) return <span class="code">{slot.text}</span>;
  return (
    <button class="tensor-choice code" aria-pressed={shown} onClick={onChoose}>
      {slot.text}
      {slot.tensor.nonFinite && <span class="non-finite"> inf/NaN</span>}
    </button>
  );
}
