import "./ops.css";
import { useState } from "preact/hooks";
import { counted, type OpDetail, outcomeOf, type TensorRow } from "../../engine/protocol";
import { LineLink, Link } from "../controls/buttons";
import { Fact, Facts } from "../controls/facts";
import { Icon } from "../controls/icon";
import { Pending } from "../controls/pending";
import { useNavigation } from "../navigation";
import { useRequest } from "../use-request";
import { shortOpName, tensorText } from "../wording";
import { Checks, checkText, OutcomeMark } from "./checks";
import { OpOrigin } from "./op-origin";

/** More choices than this would push the tensor out of sight, so the details have the rest. */
const MOST_CHOICES = 5;

interface Slot {
  label: string;
  text: string;
  tensor: TensorRow | null;
}

/** The op's arguments and results, with a slot for each tensor in a list. */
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

/** The head of the Tensor tab: the selected op, and a choice among its tensors. */
export function OpInspector({ index }: { index: number }) {
  const answer = useRequest("op", { index });
  const [isOpen, setIsOpen] = useState(false);
  const op = answer?.result;
  if (!op) return <Pending answer={answer} />;
  const { inputs, outputs } = slotsOf(op);
  return (
    <section class="op-inspector" aria-label="Op">
      <div class="op-heading">
        <h2 class="clipped" title={op.name}>
          {shortOpName(op.name)}
        </h2>
        <LineLink at={op} />
        <span class="op-marks">
          {Object.entries(op.checks).map(([lane, check]) => {
            const label = `${lane}: ${checkText(check)}`;
            return (
              <span role="img" aria-label={label} title={label}>
                <OutcomeMark outcome={outcomeOf(check)} />
              </span>
            );
          })}
        </span>
        <button class="op-action" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
          Details
          <Icon name={isOpen ? "chevron-up" : "chevron-down"} />
        </button>
      </div>
      {op.source && (
        <p class="code muted clipped" title={op.source}>
          {op.source}
        </p>
      )}
      <Remarks op={op} />
      <Choices op={op} inputs={inputs} outputs={outputs} onMore={() => setIsOpen(true)} />
      {isOpen && <Details op={op} slots={[...inputs, ...outputs]} />}
    </section>
  );
}

/** What must not hide behind a fold. */
function Remarks({ op }: { op: OpDetail }) {
  const navigation = useNavigation();
  const call = op.twinOf ?? op.within;
  const diverging = Object.entries(op.checks).filter(
    ([, check]) => outcomeOf(check) === "diverged",
  );
  return (
    <>
      {op.error && <p class="verbatim op-error">{op.error}</p>}
      {op.eager && <p>{op.eager.sentence}</p>}
      {call !== undefined && (
        <p>
          {op.twinOf === undefined ? "Part of " : "Part of the eager twin of "}
          <Link onClick={() => navigation?.selectOp(call)}>a compiled call</Link>.
        </p>
      )}
      {diverging.length > 0 && (
        <p>
          Diverged on {diverging.map(([lane]) => lane).join(", ")}.{" "}
          <Link onClick={() => navigation?.show("diff")}>Show the diff</Link>
        </p>
      )}
    </>
  );
}

interface ChoicesProps extends ReturnType<typeof slotsOf> {
  op: OpDetail;
  onMore(): void;
}

function Choices({ op, inputs, outputs, onMore }: ChoicesProps) {
  const given = inputs.filter(({ tensor }) => tensor);
  const results = outputs.slice(0, Math.max(MOST_CHOICES - given.length, 2));
  const shown = given.slice(0, MOST_CHOICES - results.length);
  const hidden = given.length + outputs.length - shown.length - results.length;
  const choiceOf = (slot: Slot) => <Choice op={op} slot={slot} text={slot.label} />;
  if (shown.length + results.length === 0) return null;
  return (
    <div class="op-choices" role="group" aria-label="Tensors of this op">
      {shown.map(choiceOf)}
      {shown.length > 0 && results.length > 0 && <Icon name="arrow-right" />}
      {results.map(choiceOf)}
      {hidden > 0 && <Link onClick={onMore}>{counted(hidden, "more tensor")}</Link>}
    </div>
  );
}

function Choice({ op, slot, text }: { op: OpDetail; slot: Slot; text: string }) {
  const navigation = useNavigation();
  const { tensor } = slot;
  if (!tensor) return <span class="code">{text}</span>;
  const shown = navigation?.tensor?.tensor;
  const place = op.line === null ? "" : `, line ${op.line}`;
  const choose = () =>
    navigation?.selectTensor({
      tensor: { kind: "value", value: tensor.value },
      label: tensor.name ?? `${slot.label} of ${shortOpName(op.name)}${place}`,
    });
  return (
    <button
      class="tensor-choice code"
      title={slot.text}
      aria-pressed={shown?.kind === "value" && shown.value === tensor.value}
      onClick={choose}
    >
      {text}
      {tensor.nonFinite && <span class="op-alarm">inf/NaN</span>}
    </button>
  );
}

function Details({ op, slots }: { op: OpDetail; slots: Slot[] }) {
  const navigation = useNavigation();
  return (
    <div class="op-details">
      <Facts>
        <Fact label="op">
          <span class="code">{op.name}</span>
        </Fact>
        <OpOrigin op={op} onSelectOp={(index) => navigation?.selectOp(index)} />
        {slots.map((slot) => (
          <Fact label={slot.label}>
            <Choice op={op} slot={slot} text={slot.text} />
          </Fact>
        ))}
      </Facts>
      {op.draw && (
        <section aria-label="Generator">
          <Facts>
            <Fact label="generator">{op.draw.generator}</Fact>
            <Fact label="before">{op.draw.before}</Fact>
            <Fact label="after">{op.draw.after}</Fact>
          </Facts>
        </section>
      )}
      {Object.keys(op.checks).length > 0 && (
        <section aria-label="Checks">
          <Checks checks={op.checks} />
        </section>
      )}
    </div>
  );
}
