/** Settings that hold while a callback runs. */
import { types } from "node:util";
import { shown } from "../runtime/handles";
import type { Node } from "./graph";

export class Mode<T> {
  constructor(public current: T) {}

  during<Result>(value: T, callback: () => Result): Result {
    const before = this.current;
    this.current = value;
    try {
      return callback();
    } finally {
      this.current = before;
    }
  }
}

export const gradEnabled = new Mode(true);

/** The node whose gradients are being computed. */
export const runningNode = new Mode<Node | null>(null);

export const isAutocasting = new Mode(false);

/** A mode would end at an async callback's first `await`, and nothing would show that. */
export function checkedCallback<Result>(name: string, callback: () => Result): () => Result {
  if (typeof callback !== "function") {
    throw new TypeError(`${name} takes a callback, () => { ... }, not ${shown(callback)}.`);
  }
  if (types.isAsyncFunction(callback)) {
    throw new TypeError(`${name} takes no async callback: await before or after the call.`);
  }
  return callback;
}
