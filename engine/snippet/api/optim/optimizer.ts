import { edgeOf } from "../../autograd/graph";
import { bind } from "../../runtime/options";
import { isTensor, shown } from "../../runtime/handles";
import { noGrad } from "../autograd";
import type { Tensor } from "../tensor";

/** Some parameters, with settings of their own. */
export type ParamGroup<Settings> = Settings & { params: Tensor[] };

/** Tensors, or groups of them whose settings replace the optimizer's. */
export type Params<Settings> =
  Iterable<Tensor> | Iterable<Partial<Settings> & { params: Iterable<Tensor> }>;

/** Updates parameters from their gradients. */
export abstract class Optimizer<Settings extends object> {
  /** Set `lr` here to change the learning rate between steps. */
  readonly paramGroups: ParamGroup<Settings>[];

  constructor(params: Params<Settings>, defaults: Settings, options?: Partial<Settings>) {
    const { name } = new.target;
    if (typeof params?.[Symbol.iterator] !== "function" || isTensor(params)) {
      throw new TypeError(
        `${name} takes tensors, such as model.parameters(), not ${shown(params)}.`,
      );
    }
    const names = Object.keys(defaults) as (keyof Settings & string)[];
    const checked = (given: unknown) => {
      const entries = Object.entries(bind<Settings>(name, [given], [], names));
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    };
    const items: unknown[] = [...params];
    const groups = items.some(isTensor) ? [{ params: items }] : (items as { params: unknown[] }[]);
    this.paramGroups = groups.map(({ params: members, ...own }) => {
      const settings = { ...defaults, ...checked(options), ...checked(own) };
      checkSettings(name, settings);
      return { ...settings, params: [...members] as Tensor[] };
    });
    checkParameters(
      name,
      this.paramGroups.flatMap((group) => group.params),
    );
  }

  /** Sets each parameter's `grad` to null. */
  zeroGrad(): void {
    for (const { params } of this.paramGroups)
      for (const parameter of params) parameter.grad = null;
  }

  /** Updates each parameter that has a gradient. */
  step(): void {
    noGrad(() => {
      for (const group of this.paramGroups) {
        for (const parameter of group.params) {
          if (parameter.grad) this.update(parameter, parameter.grad, group);
        }
      }
    });
  }

  protected abstract update(parameter: Tensor, gradient: Tensor, settings: Settings): void;
}

function checkSettings(name: string, settings: object): void {
  for (const [key, value] of Object.entries(settings)) {
    const isValid = (item: unknown) =>
      typeof item === "boolean" || (typeof item === "number" && item >= 0);
    if (![value].flat().every(isValid)) {
      throw new RangeError(`${name}: ${key} must be zero or more, not ${shown(value)}.`);
    }
  }
}

function checkParameters(name: string, parameters: readonly Tensor[]): void {
  if (parameters.length === 0) throw new RangeError(`${name} got no parameters.`);
  if (new Set(parameters).size < parameters.length) {
    throw new RangeError(`${name} got one parameter twice: list each once.`);
  }
  const result = parameters.findIndex((parameter) => "node" in (edgeOf(parameter) ?? {}));
  if (result >= 0) {
    throw new TypeError(
      `${name}: parameter ${result} is the result of an op, so it gets no grad. ` +
        "Make it with detach().requiresGrad_().",
    );
  }
}
