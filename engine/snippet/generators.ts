import { isDeepStrictEqual } from "node:util";
import { Generator } from "../random/generator";
import type { Draw } from "../trace/events";
import type { Device } from "./messages";

const GENERATOR_IDS: Record<Device, number> = { cpu: 0, gpu: 1 };

/** One op's use of a generator, which leaves it untouched unless the op succeeds. */
export interface Attempt {
  /** A copy in the state before the op. */
  generator(): Generator;
  /** Adopts the latest copy. Gives the draw, if there was one. */
  commit(): Draw | undefined;
}

/** Each device's default generator. */
export class DefaultGenerators {
  private readonly current = { cpu: Generator.mt19937(), gpu: Generator.philox() };

  manualSeed(seed: bigint): void {
    for (const generator of Object.values(this.current)) generator.manualSeed(seed);
  }

  attempt(device: Device): Attempt {
    let latest: Generator | null = null;
    return {
      generator: () => (latest = this.current[device].clone()),
      commit: () => {
        if (!latest) return undefined;
        const before = this.current[device].state();
        const after = latest.state();
        this.current[device] = latest;
        if (isDeepStrictEqual(before, after)) return undefined;
        return { generator: { id: GENERATOR_IDS[device], device, isDefault: true }, before, after };
      },
    };
  }
}
