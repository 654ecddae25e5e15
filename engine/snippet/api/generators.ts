import { inspect, isDeepStrictEqual } from "node:util";
import { describeState } from "../../random/describe";
import type { GeneratorState } from "../../trace/events";
import { DEFAULT_GENERATOR_IDS, type GeneratorCommand } from "../messages";
import { checkedSeed, generatorIds } from "../runtime/drawing";
import { ask } from "../runtime/engine";
import { userFrames } from "../runtime/frames";
import { shown } from "../runtime/handles";
import { bind, checkedDevice } from "../runtime/options";
import type { Device } from "./types";

/** A generator's state at one time. It prints as, say, "Philox, seed 42, offset 16". */
export interface RngState {
  readonly device: "cpu" | "gpu";
  /** Whether both states give the same numbers from here on. */
  equals(other: RngState): boolean;
  toString(): string;
}

export interface ForkRngOptions {
  /** All by default. As in PyTorch, the CPU's generator is restored whether or not it is named. */
  devices?: readonly Device[];
  /** False runs the function with no fork. */
  enabled?: boolean;
}

type DeviceChoice = Device | { device?: Device };

const savedStates = new WeakMap<RngState, GeneratorState>();

function perform(command: GeneratorCommand) {
  return ask("generator", { command, frames: userFrames() }).body;
}

function deviceOf(name: string, choice: DeviceChoice | undefined) {
  return bind<{ device?: "cpu" | "gpu" }>(name, [choice], ["device"]).device;
}

function save(id: number, device: "cpu" | "gpu"): RngState {
  const { state } = perform({ action: "save", id });
  const saved = {
    device,
    equals: (other: RngState) => isDeepStrictEqual(state, savedStates.get(other)),
    toString: () => describeState(state),
    [inspect.custom]: () => describeState(state),
  };
  savedStates.set(saved, state);
  return Object.freeze(saved);
}

function restore(name: string, id: number, device: "cpu" | "gpu", saved: RngState): void {
  const state = savedStates.get(saved);
  if (!state) {
    throw new TypeError(`${name} takes what getRngState or getState gave, not ${shown(saved)}.`);
  }
  if (saved.device !== device) {
    throw new TypeError(`${name}: a ${saved.device} state does not fit a ${device} generator.`);
  }
  perform({ action: "restore", id, state });
}

function seedOf(id: number): bigint {
  const state = ask("peekGenerator", { id }).body;
  if (state.algorithm === "threefry") throw new Error("A key has no seed.");
  return BigInt(state.seed);
}

/** Seeds the default generator of one device, or of both: MT19937 on cpu, and Philox on gpu. */
export function manualSeed(seed: number | bigint, device?: Device | { device?: Device }): void {
  const checked = checkedSeed("manualSeed", seed).toString();
  const only = deviceOf("manualSeed", device);
  for (const id of only ? [DEFAULT_GENERATOR_IDS[only]] : Object.values(DEFAULT_GENERATOR_IDS)) {
    perform({ action: "seed", id, seed: checked });
  }
}

/** The seed of a device's default generator, the CPU's by default. */
export function initialSeed(device?: Device | { device?: Device }): bigint {
  return seedOf(DEFAULT_GENERATOR_IDS[deviceOf("initialSeed", device) ?? "cpu"]);
}

/** The state of a device's default generator, the CPU's by default. */
export function getRngState(device?: Device | { device?: Device }): RngState {
  const chosen = deviceOf("getRngState", device) ?? "cpu";
  return save(DEFAULT_GENERATOR_IDS[chosen], chosen);
}

/** Restores a device's default generator: by default, that of the device the state came from. */
export function setRngState(state: RngState, device?: Device | { device?: Device }): void {
  const chosen = deviceOf("setRngState", device) ?? state?.device;
  restore("setRngState", DEFAULT_GENERATOR_IDS[chosen], chosen, state);
}

function idOf(generator: Generator): number {
  const id = generatorIds.get(generator);
  if (id === undefined) throw new TypeError("Make a generator with new torch.Generator(device).");
  return id;
}

/** A generator of its own, for the `generator` option. It has a random seed until it is seeded. */
export class Generator {
  /** Where it can draw. */
  readonly device: "cpu" | "gpu";

  constructor(device?: Device | { device?: Device }) {
    this.device = deviceOf("Generator", device) ?? "cpu";
    generatorIds.set(this, perform({ action: "create", device: this.device }).id);
  }

  /** Starts its stream afresh from this seed. */
  manualSeed(seed: number | bigint): this {
    perform({ action: "seed", id: idOf(this), seed: checkedSeed("manualSeed", seed).toString() });
    return this;
  }

  /** The seed that its stream started from. */
  initialSeed(): bigint {
    return seedOf(idOf(this));
  }

  /** Its state now. */
  getState(): RngState {
    return save(idOf(this), this.device);
  }

  /** Goes to a state of any generator on its device. */
  setState(state: RngState): this {
    restore("setState", idOf(this), this.device, state);
    return this;
  }

  /** A new generator in the same state. */
  cloneState(): Generator {
    const clone = Object.assign(Object.create(Generator.prototype), { device: this.device });
    generatorIds.set(clone, perform({ action: "clone", id: idOf(this) }).id);
    return clone;
  }
}

/** Runs `body`, then puts the default generators back as they were, also if it throws. */
export function forkRng<T>(body: () => T): T;
/** The same for some devices only. */
export function forkRng<T>(options: ForkRngOptions, body: () => T): T;
export function forkRng<T>(first: ForkRngOptions | (() => T), second?: () => T): T {
  const [options, body] = typeof first === "function" ? [second, first] : [first, second];
  const given = bind<ForkRngOptions>("forkRng", [options], [], ["devices", "enabled"]);
  if (typeof body !== "function") {
    throw new TypeError("forkRng takes a function, as in torch.forkRng(() => torch.rand([2])).");
  }
  if (given.devices !== undefined && !Array.isArray(given.devices)) {
    throw new TypeError(`devices is an array such as ["cpu", "gpu"], not ${shown(given.devices)}.`);
  }
  const devices = given.devices?.map(checkedDevice);
  if (given.enabled === false) return body();
  const id = ask("enterFork", { devices, frames: userFrames() }).body;
  const leave = () => void ask("leaveFork", { id });
  let result: T;
  try {
    result = body();
  } catch (error) {
    leave();
    throw error;
  }
  if (result instanceof Promise) return result.finally(leave) as T;
  leave();
  return result;
}
