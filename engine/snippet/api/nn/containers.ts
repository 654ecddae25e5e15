import { shown } from "../../runtime/handles";
import type { Tensor } from "../tensor";
import { Module } from "./module";

/** A module from one tensor to another. */
export type Layer = Module & { forward(input: Tensor): Tensor };

/** Holds modules in order. Iterate over it, or use `at`. */
export class ModuleList<Item extends Module = Layer> extends Module {
  readonly #items: Item[] = [];

  constructor(modules: Iterable<Item> = []) {
    super();
    for (const module of modules) this.append(module);
  }

  protected override members(): [string, unknown][] {
    return [...this.#items.map((item, i): [string, unknown] => [`${i}`, item]), ...super.members()];
  }

  get length(): number {
    return this.#items.length;
  }

  /** Adds a module at the end. */
  append(module: Item): this {
    if (!(module instanceof Module)) {
      throw new TypeError(`Expected a module, such as new nn.ReLU(), not ${shown(module)}.`);
    }
    this.#items.push(module);
    return this;
  }

  /** A negative position counts from the end. */
  at(position: number): Item {
    const item = this.#items.at(position);
    if (item) return item;
    throw new RangeError(`There is no module at ${position}: there are ${this.length}.`);
  }

  [Symbol.iterator](): Iterator<Item> {
    return this.#items.values();
  }
}

/** Passes its input through each layer in turn. */
export class Sequential extends ModuleList {
  constructor(...layers: Layer[] | [layers: readonly Layer[]]) {
    super(layers.flat());
  }

  forward(input: Tensor): Tensor {
    return [...this].reduce((value, layer) => layer.forward(value), input);
  }
}
