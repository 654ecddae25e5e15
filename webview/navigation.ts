/** What is selected. Views read it and change it here, and know nothing of one another. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { TensorRef } from "../engine/protocol";

export interface NamedTensor {
  tensor: TensorRef;
  /** Such as "scores" or "result of softmax, line 8". */
  label: string;
}

export type ViewName = "overview" | "ops" | "tensor" | "diff" | "devices" | "random";

export interface Navigation {
  readonly op: number | null;
  /** One of the selected op's tensors, or any other that was chosen since. */
  readonly tensor: NamedTensor | null;
  /** The element that the tensor view should go to, such as a finding's. */
  readonly at: readonly number[] | null;
  /** A tensor that was set aside, to be compared with another. */
  readonly pinned: NamedTensor | null;
  /** Two tensors that the diff view shows in place of the selected op's lanes. */
  readonly pair: readonly [NamedTensor, NamedTensor] | null;
  /** Also selects the op's first result, and ends the comparison of a pair. */
  selectOp(index: number, at?: readonly number[]): void;
  selectTensor(tensor: NamedTensor, at?: readonly number[]): void;
  pin(tensor: NamedTensor | null): void;
  compare(a: NamedTensor, b: NamedTensor): void;
  /** Brings a view to the front. Selecting alone does not. */
  show(view: ViewName): void;
}

export const NavigationContext = createContext<Navigation | null>(null);

/** Null beside files and debugger variables, which have no run. */
export function useNavigation(): Navigation | null {
  return useContext(NavigationContext);
}
