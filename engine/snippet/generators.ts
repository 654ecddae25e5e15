import { isDeepStrictEqual } from "node:util";
import { Misuse } from "../ops/call";
import { Generator } from "../random/generator";
import type { Draw, EventOf, GeneratorRef, GeneratorState } from "../trace/events";
import type { TraceFolder } from "../trace/trace-folder";
import { DEFAULT_GENERATOR_IDS, type Device, type GeneratorCommand } from "./messages";

/** All keys share one track, since a key is a state and no generator. */
const THREEFRY: GeneratorRef = { id: 2, device: "cpu", isDefault: false, library: "threefry" };

/** One op's use of a generator, which leaves it untouched unless the op succeeds. */
export interface Attempt {
  /** A copy in the state before the op. */
  generator(): Generator;
  /** Adopts the latest copy. Gives the draw, if there was one. */
  commit(): Draw | undefined;
}

interface Tracked {
  readonly ref: GeneratorRef & { device: Device };
  current: Generator;
}

type Step = Pick<EventOf<"random">, "action" | "site" | "fork" | "cloneOf">;

/** A snippet's generators. All that happens to them goes into the trace. */
export class Generators {
  private readonly tracked = new Map<number, Tracked>();
  private readonly openForks = new Map<number, { site: number; saved: Map<Tracked, Generator> }>();
  private nextId = THREEFRY.id + 1;
  private nextFork = 0;

  constructor(
    private readonly folder: TraceFolder,
    private readonly multiprocessors?: number,
  ) {
    for (const device of ["cpu", "gpu"] as const) {
      const ref = { id: DEFAULT_GENERATOR_IDS[device], device, isDefault: true };
      this.tracked.set(ref.id, { ref, current: this.unseeded(device) });
    }
  }

  /** Gives the id of the generator, and its state afterwards. */
  perform(command: GeneratorCommand, site: number): { id: number; state: GeneratorState } {
    const { ref, current } = this.apply(command, site);
    return { id: ref.id, state: current.state() };
  }

  /** The state, with no event. */
  peek(id: number): GeneratorState {
    return this.get(id).current.state();
  }

  /** `devices` is absent where the script named none. As in PyTorch, the CPU is always covered. */
  enterFork(devices: Device[] | undefined, site: number): number {
    const fork = this.nextFork++;
    this.folder.record({ t: "forkEntered", id: fork, kind: "fork", site, devices });
    const saved = new Map<Tracked, Generator>();
    for (const device of new Set<Device>(["cpu", ...(devices ?? ["gpu" as const])])) {
      const tracked = this.get(DEFAULT_GENERATOR_IDS[device]);
      saved.set(tracked, tracked.current.clone());
      this.change(tracked, tracked.current, { action: "save", site, fork });
    }
    this.openForks.set(fork, { site, saved });
    return fork;
  }

  leaveFork(fork: number): void {
    const open = this.openForks.get(fork);
    if (!open) throw new Error(`Fork ${fork} is not open.`);
    for (const [tracked, saved] of open.saved) {
      this.change(tracked, saved, { action: "restore", site: open.site, fork });
    }
    this.openForks.delete(fork);
    this.folder.record({ t: "forkLeft", id: fork });
  }

  /** A threefry op's use of its key. Gives the draw, unless the op only derives keys. */
  useKey(key: [number, number], derives: boolean, site: number): Draw | undefined {
    const state = { algorithm: "threefry", key } as const;
    const use = { generator: THREEFRY, before: state, after: state };
    if (!derives) return use;
    this.folder.record({ t: "random", action: "split", site, ...use });
    return undefined;
  }

  attempt(device: Device, id = DEFAULT_GENERATOR_IDS[device]): Attempt {
    const tracked = this.get(id);
    let latest: Generator | null = null;
    return {
      generator: () => {
        if (tracked.ref.device === device) return (latest = tracked.current.clone());
        throw new Misuse(
          `it draws on ${device}, but its generator is on ${tracked.ref.device}: ` +
            `use new torch.Generator("${device}")`,
        );
      },
      commit: () => {
        if (!latest) return undefined;
        const before = tracked.current.state();
        const after = latest.state();
        tracked.current = latest;
        if (isDeepStrictEqual(before, after)) return undefined;
        return { generator: tracked.ref, before, after };
      },
    };
  }

  private apply(command: GeneratorCommand, site: number): Tracked {
    if (command.action === "create") {
      return this.create(command.device, this.unseeded(command.device), { site });
    }
    const tracked = this.get(command.id);
    switch (command.action) {
      case "clone":
        return this.create(tracked.ref.device, tracked.current.clone(), {
          site,
          cloneOf: command.id,
        });
      case "seed": {
        const seeded = tracked.current.clone();
        seeded.manualSeed(BigInt(command.seed));
        return this.change(tracked, seeded, { action: "seed", site });
      }
      case "save":
        return this.change(tracked, tracked.current, { action: "save", site });
      case "restore": {
        const restored = Generator.restore(command.state, this.multiprocessors);
        return this.change(tracked, restored, { action: "restore", site });
      }
    }
  }

  private unseeded(device: Device): Generator {
    return device === "cpu" ? Generator.mt19937() : Generator.philox(this.multiprocessors);
  }

  private get(id: number): Tracked {
    const tracked = this.tracked.get(id);
    if (!tracked) throw new Error(`There is no generator ${id}.`);
    return tracked;
  }

  private create(device: Device, current: Generator, step: Omit<Step, "action">): Tracked {
    const ref = { id: this.nextId++, device, isDefault: false };
    const tracked = { ref, current };
    this.tracked.set(ref.id, tracked);
    const after = current.state();
    this.folder.record({ t: "random", action: "create", generator: ref, after, ...step });
    return tracked;
  }

  private change(tracked: Tracked, next: Generator, step: Step): Tracked {
    const states = { before: tracked.current.state(), after: next.state() };
    tracked.current = next;
    this.folder.record({ t: "random", generator: tracked.ref, ...states, ...step });
    return tracked;
  }
}
