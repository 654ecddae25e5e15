import type { ChainLink } from "../../engine/protocol";
import { LineLink } from "../controls/buttons";
import { Prose } from "../controls/prose";
import { useNavigation } from "../navigation";

/** A place in the run, with the element of its op's result that matters. */
export interface Step extends ChainLink {
  at?: readonly number[];
}

/** Goes to the line, and selects its op. */
export function PlaceLink({ place }: { place: Omit<Step, "message"> }) {
  const navigation = useNavigation();
  const select = () => place.op !== null && navigation?.selectOp(place.op, place.at);
  return <LineLink at={place} onFollow={select} />;
}

/** Gives the function that brings an op's result to the front. */
export function useInspect() {
  const navigation = useNavigation();
  return (op: number, at?: readonly number[]) => {
    navigation?.selectOp(op, at);
    navigation?.show("tensor");
  };
}

export function Chain({ label, steps }: { label: string; steps: Step[] }) {
  const inspect = useInspect();
  if (steps.length === 0) return null;
  return (
    <ol class="chain" aria-label={label}>
      {steps.map((step) => {
        const { op, at, message } = step;
        return (
          <li>
            <span class="chain-place">
              <PlaceLink place={step} />
            </span>
            {op === null ? (
              <span class="chain-step">
                <Prose text={message} />
              </span>
            ) : (
              <button class="chain-step" title="Show its tensor" onClick={() => inspect(op, at)}>
                <Prose text={message} />
              </button>
            )}
          </li>
        );
      })}
    </ol>
  );
}
