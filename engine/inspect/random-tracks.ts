import type { RandomTrack } from "../protocol";
import type { GeneratorRef } from "../trace/events";
import type { RandomStep } from "../trace/random-history";

/** More columns would leave a side bar no room for text, so further generators share the last. */
const MAX_TRACKS = 7;

const LIBRARY_TRACKS = {
  python: { name: "python", description: "Python's random" },
  numpy: { name: "numpy", description: "NumPy's global generator" },
  threefry: { name: "keys", description: "Threefry keys" },
};
const SHARED_TRACK = { name: "others", description: "one of the other generators" };

export function describeGenerator({ id, device, isDefault, library }: GeneratorRef): string {
  if (library) return LIBRARY_TRACKS[library].description;
  return isDefault ? `default generator of ${device}` : `generator ${id} on ${device}`;
}

function nameOf({ id, device, isDefault, library }: GeneratorRef): string {
  if (library) return LIBRARY_TRACKS[library].name;
  return isDefault ? device : `#${id}`;
}

/** One column for each generator: the devices' first, then the libraries', then private ones. */
export class Tracks {
  readonly list: RandomTrack[];
  private readonly positions = new Map<string, number>();

  constructor(steps: readonly RandomStep[]) {
    const named = new Map(steps.map(({ generator }) => [nameOf(generator), generator]));
    const rank = ({ library, isDefault }: GeneratorRef) => (library ? 1 : isDefault ? 0 : 2);
    const generators = [...named.values()].toSorted((a, b) => rank(a) - rank(b));
    const own = generators.length > MAX_TRACKS ? generators.slice(0, MAX_TRACKS - 1) : generators;
    this.list = own.map((each) => ({ name: nameOf(each), description: describeGenerator(each) }));
    this.list.forEach(({ name }, position) => this.positions.set(name, position));
    if (own.length < generators.length) this.list.push(SHARED_TRACK);
  }

  positionOf(generator: GeneratorRef): number {
    return this.positions.get(nameOf(generator)) ?? this.list.length - 1;
  }
}
