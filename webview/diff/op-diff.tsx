import { useState } from "preact/hooks";
import type { DiffChoices, DiffSide, Side } from "../../engine/protocol";
import { LineLink } from "../controls/buttons";
import { Pending } from "../controls/pending";
import { ask } from "../host";
import { useRun } from "../run-context";
import { useRequest } from "../use-request";
import { shortOpName } from "../wording";
import { PairDiff } from "./pair-diff";

type Chosen = { a?: Side; b?: Side };

interface OpDiffProps {
  index: number;
  checksMade: number;
  onChecked(): void;
}

/** The chosen sides outlast the op, so that one pair of lanes can be followed through the run. */
export function OpDiff({ index, checksMade, onChecked }: OpDiffProps) {
  const [chosen, choose] = useState<Chosen>({});
  return <Sides key={checksMade} {...{ index, chosen, choose, onChecked }} />;
}

interface SidesProps extends Omit<OpDiffProps, "checksMade"> {
  chosen: Chosen;
  choose(chosen: Chosen): void;
}

function Sides({ index: wanted, chosen, choose, onChecked }: SidesProps) {
  const answer = useRequest("diffChoices", { index: wanted });
  const [result, setResult] = useState({ index: wanted, position: 0 });
  if (!answer?.result) return <Pending answer={answer} />;
  const { index } = answer.params;
  const { outputs, initial } = answer.result;
  const head = <Head index={index} op={answer.result} />;
  if (outputs.length === 0) {
    return (
      <>
        {head}
        <p class="stack muted">This op gave no tensor to compare. Select another.</p>
      </>
    );
  }

  const position = result.index === index ? result.position : 0;
  const { sides, reference } = outputs[position];
  const find = (id?: Side) => sides.find(({ side }) => side === id);
  const isKept = find(chosen.a) && find(chosen.b);
  const [a, b] = (["a", "b"] as const).map((key) => find((isKept ? chosen : initial)[key])!);
  const passedOver = [a, b].find(({ checkable }) => checkable);
  return (
    <>
      {head}
      <div class="diff-sides">
        <SideChoice name="A" of={sides} side={a} onChoose={(id) => choose({ a: id, b: b.side })} />
        <SideChoice name="B" of={sides} side={b} onChoose={(id) => choose({ a: a.side, b: id })} />
        {outputs.length > 1 && (
          <select
            aria-label="Result to compare"
            value={position}
            onChange={(event) => setResult({ index, position: Number(event.currentTarget.value) })}
          >
            {outputs.map(({ label }, option) => (
              <option value={option}>{label}</option>
            ))}
          </select>
        )}
      </div>
      {passedOver ? (
        <CheckNow key={index} index={index} side={passedOver} onChecked={onChecked} />
      ) : (
        <PairDiff a={a} b={b} reference={reference ?? undefined} />
      )}
    </>
  );
}

function Head({ index, op }: { index: number; op: DiffChoices }) {
  return (
    <div class="diff-head">
      <h2 class="clipped" title={op.name}>
        {shortOpName(op.name)}
      </h2>
      <span class="muted">op {index}</span>
      <LineLink at={op} />
    </div>
  );
}

interface SideChoiceProps {
  name: string;
  of: DiffSide[];
  side: DiffSide;
  onChoose(side: Side): void;
}

function SideChoice({ name, of, side, onChoose }: SideChoiceProps) {
  return (
    <label>
      <span class="muted">{name}</span>
      <select
        aria-label={`Side ${name}`}
        value={side.side}
        onChange={(event) => onChoose(event.currentTarget.value)}
      >
        {of.map((option) => (
          <option value={option.side}>{option.side}</option>
        ))}
      </select>
    </label>
  );
}

/** An op was passed over because checking is slow, so selecting it does not start the work. */
function CheckNow({
  index,
  side,
  onChecked,
}: {
  index: number;
  side: DiffSide;
  onChecked(): void;
}) {
  const { id } = useRun();
  const [isBusy, setBusy] = useState(false);
  const [remarks, setRemarks] = useState<string[]>([]);
  const check = async () => {
    if (isBusy) return;
    setBusy(true);
    try {
      const outcome = await ask(id, "checkNow", { index });
      setRemarks(outcome.remarks);
      if (outcome.checked.includes(side.side)) onChecked();
    } catch (error) {
      setRemarks([(error as Error).message]);
    }
    setBusy(false);
  };
  return (
    <div class="stack diff-unchecked">
      <p>
        This op is unchecked on {side.side}: {side.check?.reason}.
      </p>
      <button class="button" aria-disabled={isBusy} onClick={check}>
        {isBusy ? "Checking…" : "Check Now"}
      </button>
      <p class="verbatim" role="status">
        {remarks.join("\n")}
      </p>
    </div>
  );
}
