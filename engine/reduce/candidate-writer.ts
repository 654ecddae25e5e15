/** Writes a candidate's trace, and knows which of its tensors stands for which recorded one. */
import { type Dtype, dtypes } from "../../kernels/dtype";
import { type Layout, sameShape, span } from "../../kernels/layout";
import { Misuse } from "../ops/call";
import { engineDtype } from "../ops/tensor";
import type { EventOf } from "../trace/events";
import { BytesMissing } from "../trace/tensor-reader";
import type { Op, Site, Value, Version } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { placeOf } from "./dependencies";
import { layoutLike, slicedBytes, slicedShape, type Slices } from "./slices";

interface Storage {
  readonly id: number;
  readonly bytes: number;
  version: number | null;
  /** The recorded contents that its own correspond to. */
  standsFor: Version | null;
}

interface Placement extends Layout {
  readonly storage: Storage;
}

/** Saving a version again does not change its contents. */
function contentsOf({ version }: Value): Version | null {
  let contents = version;
  while (contents?.resaved) contents = contents.parent;
  return contents;
}

export class CandidateWriter {
  private readonly placements = new Map<string, Placement>();
  private readonly values = new Map<string, Value>();
  private readonly places = new Set<Site | Op["scope"]>();
  private readonly indices = new Map<number, number>();
  private storageCount = 0;

  constructor(
    private readonly original: TraceFolder,
    readonly folder: TraceFolder,
    readonly slices: Slices,
  ) {}

  /** A recorded op's index in the candidate, or null if it has not run there. */
  indexOf(recorded: number | null): number | null {
    return recorded === null ? null : (this.indices.get(recorded) ?? null);
  }

  site(site: Site): number {
    this.define(site);
    return site.id;
  }

  /** The candidate's tensor for a recorded value, unless an op that was cut has written to it. */
  live(recorded: Value): Value | null {
    const placement = this.placements.get(placeOf(recorded));
    const isCurrent = placement && placement.storage.standsFor === contentsOf(recorded);
    return isCurrent ? this.valueAt(recorded, placement) : null;
  }

  /** What lies beyond the cut becomes a literal. Throws `BytesMissing`. */
  input(recorded: Value): Value {
    try {
      return this.live(recorded) ?? this.literal(recorded);
    } catch (error) {
      // No literal can have unwritten elements, so the writes that were cut are just left out.
      const placement = this.placements.get(placeOf(recorded));
      const isPartlyWritten = error instanceof BytesMissing && error.why === "uninitialized";
      if (!isPartlyWritten || !placement) throw error;
      placement.storage.standsFor = contentsOf(recorded);
      return this.valueAt(recorded, placement);
    }
  }

  /** Records that an op starts, with all that the trace knew of where and how it ran. */
  start(op: Op, call: Pick<EventOf<"op">, "args" | "kwargs">): number {
    const { folder } = this;
    const index = folder.trace.ops.length;
    const site = this.site(op.site);
    for (const [name, value] of Object.entries(op.settings)) {
      if (folder.trace.settings[name] === value) continue;
      folder.record({ t: "setting", name, value, site: index === 0 ? null : site });
    }
    if (op.scope) this.define(op.scope);
    const backward = op.backward && { ...op.backward, forward: this.indexOf(op.backward.forward) };
    const marks = { scope: op.scope?.id, tracked: op.tracked, backward };
    folder.record({ t: "op", index, name: op.name, site, ...call, ...marks });
    if (op.autocast) folder.record({ t: "autocast", op: index });
    this.indices.set(op.index, index);
    return index;
  }

  /** A tensor in a storage of its own. With no bytes it is unwritten, as from `empty`. */
  allocate(recorded: Value, layout: Layout, op: number | null, bytes: Uint8Array | null): Value {
    const size = span(layout).end * dtypes[engineDtype(recorded.dtype)].bytes;
    const storage = { id: this.storageCount++, bytes: size, version: null, standsFor: null };
    const { id } = storage;
    const firstUse = op ?? this.folder.trace.ops.length;
    this.folder.record({ t: "storage", id, device: recorded.device, bytes: size, op: firstUse });
    return this.write(recorded, { ...layout, storage }, op, bytes);
  }

  /** The tensor that was `before`, once an op has written these elements to it. */
  overwrite(before: Value, after: Value, op: number, bytes: Uint8Array): Value {
    return this.write(after, this.placementOf(before), op, bytes);
  }

  /** Throws unless a layout lies within the storage that stands for that of `base`. */
  requireWithin(base: Value, layout: Layout & { dtype: string }): void {
    const end = span(layout).end * dtypes[engineDtype(layout.dtype)].bytes;
    if (end > this.placementOf(base).storage.bytes) throw new Misuse("it leaves its storage");
  }

  view(base: Value, recorded: Value, { shape, strides, offset }: Layout): Value {
    const placement = { shape, strides, offset, storage: this.placementOf(base).storage };
    this.placements.set(placeOf(recorded), placement);
    return this.valueAt(recorded, placement);
  }

  private define(event: Site | NonNullable<Op["scope"]>): void {
    if (!this.places.has(event)) this.folder.record(event);
    this.places.add(event);
  }

  private placementOf(recorded: Value): Placement {
    return this.placements.get(placeOf(recorded)) as Placement;
  }

  private literal(recorded: Value): Value {
    const bytes = slicedBytes(this.original.read(recorded), recorded, this.slices);
    const layout = layoutLike(recorded, slicedShape(recorded, this.slices));
    // An initialiser's numbers go into the tensor that a layer made, which rules trace back to it.
    const made = this.placements.get(placeOf(recorded));
    if (made && contentsOf(recorded)?.op?.draw && sameShape(made.shape, layout.shape)) {
      return this.write(recorded, made, null, bytes);
    }
    return this.allocate(recorded, layout, null, bytes);
  }

  private write(
    recorded: Value,
    placement: Placement,
    op: number | null,
    bytes: Uint8Array | null,
  ): Value {
    const { storage, ...layout } = placement;
    const dtype = recorded.dtype as Dtype;
    const id = this.folder.trace.versions.size;
    const contents = bytes && {
      region: { dtype, itemSize: dtypes[dtype].bytes, ...layout },
      bytes: this.folder.blobs.write(op === null ? "literal" : "op", bytes),
    };
    const parent = storage.version;
    this.folder.record({ t: "version", id, storage: storage.id, parent, op, ...contents });
    storage.version = id;
    storage.standsFor = contentsOf(recorded);
    this.placements.set(placeOf(recorded), placement);
    return this.valueAt(recorded, placement);
  }

  private valueAt(recorded: Value, { storage, ...layout }: Placement): Value {
    const { dtype, device } = recorded;
    const key = `${storage.version} ${dtype} ${layout.shape} ${layout.strides} ${layout.offset}`;
    const known = this.values.get(key);
    if (known) return known;
    const id = this.values.size;
    this.folder.record({ t: "value", id, dtype, ...layout, device, version: storage.version });
    const name = this.original.trace.storages.nameOf(recorded);
    if (name) this.folder.record({ t: "name", storage: storage.id, dtype, ...layout, name });
    const value = this.folder.trace.value(id);
    this.values.set(key, value);
    return value;
  }
}
