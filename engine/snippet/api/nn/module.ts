import { isFloat } from "../../../../kernels/dtype";
import { sameShape } from "../../../../kernels/layout";
import { stateOf } from "../../autograd/graph";
import { handleOf, isTensor, shown, tensorFor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { noGrad } from "../autograd";
import type { Tensor } from "../tensor";
import type { Device, Dtype } from "../types";
import { isParameter, type Parameter } from "./parameter";

type Named<T> = [name: string, value: T][];

const dotted = (prefix: string, name: string) => (prefix ? `${prefix}.${name}` : name);

function withoutRepeats<T>(entries: Named<T>): Named<T> {
  const seen = new Set<T>();
  return entries.filter(([, value]) => !seen.has(value) && seen.add(value));
}

/** The tensor stays the same object, so an optimizer that holds it follows. */
function replaceData(tensor: Tensor, data: Tensor): void {
  tensorFor(handleOf(data), tensor);
  stateOf(tensor).writes = stateOf(data).writes;
}

/**
 * A layer or a model. Extend it and write `forward`. Fields that hold parameters or modules, or
 * arrays of them, are found by themselves.
 */
export class Module {
  /** Dropout and batch norm depend on this. Set it with `train` and `eval`. */
  training = true;
  readonly #buffers = new Set<string>();

  /** A field's name in `stateDict` and `namedParameters`. */
  protected savedName(field: string): string {
    return field;
  }

  /** What it holds, by name. */
  protected members(): Named<unknown> {
    return Object.entries(this).flatMap(([field, value]): Named<unknown> => {
      const name = this.savedName(field);
      return Array.isArray(value)
        ? value.map((item, i) => [`${name}.${i}`, item])
        : [[name, value]];
    });
  }

  /** Sets the field `name` to a tensor that is saved and moved with the module, but not learnt. */
  registerBuffer(name: string, tensor: Tensor): Tensor {
    handleOf(tensor);
    Object.assign(this, { [name]: tensor });
    this.#buffers.add(this.savedName(name));
    return tensor;
  }

  /** The modules that it holds itself. */
  children(): Module[] {
    return this.members().flatMap(([, value]) => (value instanceof Module ? [value] : []));
  }

  #tree(prefix: string, above: readonly Module[]): Named<Module> {
    const path = [...above, this];
    const below = this.members().flatMap(([name, value]) =>
      value instanceof Module && !path.includes(value)
        ? value.#tree(dotted(prefix, name), path)
        : [],
    );
    return [[prefix, this], ...below];
  }

  /** A tensor that is shared comes under each of its names. */
  #tensors(kinds: readonly ("parameter" | "buffer")[]): Named<Tensor> {
    return this.#tree("", []).flatMap(([prefix, module]) =>
      kinds.flatMap((kind) =>
        module.members().flatMap(([name, value]): Named<Tensor> => {
          const isKind = kind === "parameter" ? isParameter(value) : module.#buffers.has(name);
          return isKind && isTensor(value) ? [[dotted(prefix, name), value]] : [];
        }),
      ),
    );
  }

  /** Itself and every module inside it, with names such as "encoder.0". */
  namedModules(): [name: string, module: Module][] {
    return withoutRepeats(this.#tree("", []));
  }

  /** Itself and every module inside it. */
  modules(): Module[] {
    return this.namedModules().map(([, module]) => module);
  }

  /** Every parameter, with names such as "encoder.0.weight". */
  namedParameters(): [name: string, parameter: Parameter][] {
    return withoutRepeats(this.#tensors(["parameter"]));
  }

  /** Every parameter, its modules' too. */
  parameters(): Parameter[] {
    return this.namedParameters().map(([, parameter]) => parameter);
  }

  /** Every buffer, with its name. */
  namedBuffers(): [name: string, buffer: Tensor][] {
    return withoutRepeats(this.#tensors(["buffer"]));
  }

  /** Every buffer, its modules' too. */
  buffers(): Tensor[] {
    return this.namedBuffers().map(([, buffer]) => buffer);
  }

  /** Moves its parameters and buffers to a device, or casts those that are floats, in place. */
  to(target: Device | Dtype | { device?: Device; dtype?: Dtype }, dtype?: Dtype): this {
    const isDevice = typeof target === "string" && /^(cpu|gpu|cuda|mps|xpu)/.test(target);
    const order = isDevice ? (["device", "dtype"] as const) : (["dtype", "device"] as const);
    const given = bind<{ device?: Device; dtype?: Dtype }>("to", [target, dtype], order);
    if (given.dtype && !isFloat(given.dtype)) {
      throw new TypeError(`A module's parameters must be floats, not ${given.dtype}.`);
    }
    noGrad(() => {
      for (const tensor of [...this.parameters(), ...this.buffers()]) {
        const options = isFloat(tensor.dtype) ? given : { device: given.device };
        for (const each of tensor.grad ? [tensor, tensor.grad] : [tensor]) {
          replaceData(each, each.to(options));
        }
      }
    });
    return this;
  }

  /** `to("cpu")`. */
  cpu(): this {
    return this.to("cpu");
  }

  /** `to("gpu")`. */
  cuda(): this {
    return this.to("gpu");
  }

  /** `to("float32")`. */
  float(): this {
    return this.to("float32");
  }

  /** `to("float64")`. */
  double(): this {
    return this.to("float64");
  }

  /** `to("float16")`. */
  half(): this {
    return this.to("float16");
  }

  /** `to("bfloat16")`. */
  bfloat16(): this {
    return this.to("bfloat16");
  }

  /** Puts it and its modules in training mode, or takes them out of it. */
  train(mode = true): this {
    for (const module of this.modules()) module.training = mode;
    return this;
  }

  /** Turns dropout off, and has batch norm use its running statistics. */
  eval(): this {
    return this.train(false);
  }

  /** Freezes or unfreezes every parameter. */
  requiresGrad_(requiresGrad = true): this {
    for (const parameter of this.parameters()) parameter.requiresGrad_(requiresGrad);
    return this;
  }

  /** Sets each parameter's `grad` to null. */
  zeroGrad(): void {
    for (const parameter of this.parameters()) parameter.grad = null;
  }

  /** Its parameters and buffers, not copied. The built-in modules use PyTorch's keys. */
  stateDict(): Record<string, Tensor> {
    const entries = this.#tensors(["parameter", "buffer"]);
    return Object.fromEntries(entries.map(([name, tensor]) => [name, tensor.detach()]));
  }

  /** Copies values into its parameters and buffers. With `strict`, the keys must be the same. */
  loadStateDict(
    state: Readonly<Record<string, Tensor>>,
    options?: { strict?: boolean },
  ): { missingKeys: string[]; unexpectedKeys: string[] } {
    const { strict = true } = bind<{ strict?: boolean }>("loadStateDict", [options], ["strict"]);
    const own = new Map(this.#tensors(["parameter", "buffer"]));
    const missingKeys = [...own.keys()].filter((key) => !Object.hasOwn(state, key));
    const unexpectedKeys = Object.keys(state).filter((key) => !own.has(key));
    if (strict && missingKeys.length + unexpectedKeys.length > 0) {
      throw new RangeError(
        `loadStateDict: the missing keys are [${missingKeys.join(", ")}], and the unexpected ones ` +
          `[${unexpectedKeys.join(", ")}]. Pass { strict: false } to load the rest.`,
      );
    }
    const loaded = [...own].filter(([key]) => Object.hasOwn(state, key));
    for (const [key, { shape }] of loaded) {
      const given = handleOf(state[key]).shape;
      if (sameShape(given, shape)) continue;
      throw new RangeError(`loadStateDict: ${key} has shape ${shown(given)}, not ${shown(shape)}.`);
    }
    noGrad(() => loaded.forEach(([key, tensor]) => tensor.copy_(state[key])));
    return { missingKeys, unexpectedKeys };
  }
}

/** Saves `runningMean` as `running_mean`, so that PyTorch's checkpoints load. */
export class BuiltInModule extends Module {
  protected override savedName(field: string): string {
    return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  }
}
