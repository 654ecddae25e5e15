import { inspect } from "node:util";
import { bind } from "../../runtime/options";
import { handleOf } from "../../runtime/handles";
import type { Tensor } from "../tensor";

/** A tensor that a module learns. A field that holds one is found by `parameters()`. */
export type Parameter = Tensor;

const parameters = new WeakSet<object>();

export const isParameter = (value: unknown): value is Parameter => parameters.has(value as object);

class ParameterClass {
  constructor(data: Tensor, options?: { requiresGrad?: boolean }) {
    handleOf(data);
    const given = bind<{ requiresGrad?: boolean }>("Parameter", [options], ["requiresGrad"]);
    const parameter = data.detach().requiresGrad_(given.requiresGrad ?? true);
    const plain = parameter.toString.bind(parameter);
    const value = () => `Parameter containing:\n${plain()}`;
    parameters.add(parameter);
    return Object.defineProperties(parameter, { toString: { value }, [inspect.custom]: { value } });
  }

  static [Symbol.hasInstance] = isParameter;
}

/** `new Parameter(data)` is a leaf tensor that shares `data`'s elements and requires a gradient. */
export const Parameter = ParameterClass as unknown as new (
  data: Tensor,
  options?: { requiresGrad?: boolean },
) => Parameter;
