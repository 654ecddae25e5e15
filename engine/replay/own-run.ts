import { type Dtype, dtypes, isDtype, isFloat } from "../../kernels/dtype";
import { bytesOf, copyStrided, decode, denseBytes, type HostTensor } from "../../kernels/elements";
import { denseLayout, elementCount, isContiguous, type Layout, span } from "../../kernels/layout";
import type { TensorArgument } from "../ops/call";
import { ByteCache } from "../trace/byte-cache";
import { readTensor, type RegionSource, versionsUnder } from "../trace/tensor-reader";
import type { Op, Value, Version } from "../trace/trace";
import { type Aligned, argumentOf } from "./recorded";

const CACHE_BYTES = 192 * 2 ** 20;

/** A result's elements in the order of the region that the op wrote. */
function inRegionOrder(result: HostTensor, value: Layout, region: Layout): Uint8Array {
  if (isContiguous(value)) return denseBytes(result);
  const size = dtypes[result.dtype].bytes;
  const { start, end } = span(value);
  const spread = new Uint8Array((end - start) * size);
  const target = { bytes: spread, layout: { ...value, offset: 0 } };
  copyStrided(size, { bytes: result.bytes, layout: result }, target);
  return denseBytes({
    ...region,
    offset: region.offset - start,
    dtype: result.dtype,
    bytes: spread,
  });
}

function widened(dtype: Dtype, bytes: Uint8Array): Uint8Array {
  return bytesOf(new Float64Array(decode(dtype, bytes) as Float32Array));
}

/**
 * The run as one lane would have had it, fed with its own earlier results. It holds only what
 * differs from the recording. For the reference lane, that is unrounded float64.
 */
export class OwnRun {
  private readonly regions = new ByteCache<Version, Uint8Array>(
    CACHE_BYTES,
    (bytes) => bytes.length,
  );
  private readonly differing = new WeakSet<Version>();
  private readonly afterDivergence = new WeakSet<Version>();

  constructor(
    private readonly recorded: RegionSource,
    private readonly precise: boolean,
  ) {}

  /** Whether the op's inputs differ from the recorded ones, and whether some had to be given up. */
  inputsOf(op: Op): { differ: boolean; restarted: boolean; byRoundingAlone: boolean } {
    const versions = op.inputs.flatMap(versionsUnder).filter((v) => this.differing.has(v));
    const held = versions.filter((version) => this.regions.get(version));
    return {
      differ: held.length > 0,
      restarted: held.length < versions.length,
      byRoundingAlone: !versions.some((version) => this.afterDivergence.has(version)),
    };
  }

  argumentOf(value: Value): TensorArgument {
    if (!this.precise || !isFloat(value.dtype)) return argumentOf(value, this.source);
    const recorded = argumentOf(value, this.recorded);
    const versions = versionsUnder(value);
    const isUniform = versions.every(({ region }) => region?.dtype === value.dtype);
    if (!isUniform || !versions.some((version) => this.regions.get(version))) return recorded;
    return {
      ...recorded,
      heldAs: "float64",
      read: (view) => this.readPrecise(value, versions, view),
    };
  }

  /** `results` is null for an op that this lane skipped, and holds null for an unchanged result. */
  store(op: Op, results: Aligned | null, diverged: boolean): void {
    const written = op.results.filter(({ version }) => version?.op === op);
    if (written.length === 0) return;
    const inputs = this.inputsOf(op);
    for (const value of written) {
      const version = value.version as Version;
      const result = results?.[op.results.indexOf(value)];
      if (result || (!results && (inputs.differ || inputs.restarted))) this.differing.add(version);
      if (diverged || !inputs.byRoundingAlone) this.afterDivergence.add(version);
      const { region } = version;
      if (
        result &&
        region?.dtype === value.dtype &&
        elementCount(region.shape) === elementCount(value.shape)
      ) {
        const bytes = inRegionOrder(result, value, region);
        // An op on PyTorch may give a narrow float even from float64 inputs.
        const isNarrow = this.precise && isFloat(result.dtype) && result.dtype !== "float64";
        this.regions.set(version, isNarrow ? widened(result.dtype, bytes) : bytes);
      }
    }
  }

  private readonly source: RegionSource = (version) => {
    const isWidened = this.precise && isFloat(version.region?.dtype ?? "");
    return (isWidened ? undefined : this.regions.get(version)) ?? this.recorded(version);
  };

  /** Reads through a copy of the version chain in which every region is float64. */
  private readPrecise(value: Value, versions: readonly Version[], view: Layout): HostTensor {
    const originals = new Map<Version, Version>();
    let chain: Version | null = null;
    for (const version of versions.toReversed()) {
      const region = { ...(version.region ?? denseLayout([0])), dtype: "float64", itemSize: 8 };
      chain = { ...version, parent: chain, region };
      originals.set(chain, version);
    }
    const { shape, strides, offset } = view;
    const precise = { ...value, shape, strides, offset, dtype: "float64", version: chain };
    return readTensor(precise, (link) => {
      const version = originals.get(link) as Version;
      const own = this.regions.get(version);
      const recorded = own ? null : this.recorded(version);
      return own ?? (recorded && isDtype(value.dtype) ? widened(value.dtype, recorded) : null);
    });
  }
}
