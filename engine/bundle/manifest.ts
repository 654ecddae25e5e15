/** What a bundle holds, and how large that may be. `docs/bundle-format.md` is the specification. */
import * as v from "valibot";
import type { BundleValues, Language } from "../protocol";

export const BUNDLE_FORMAT = 1;
export const PRODUCT = "tensor-sleuth";

export const entryNames = {
  manifest: "manifest.json",
  events: "trace/events.jsonl",
  journal: "trace/journal.jsonl",
  report: "report.json",
  issueReport: "report.md",
  environment: "environment.json",
  generators: "generators.json",
  tensors: "tensors.safetensors",
};

export const snippetNames: Record<Language, string> = {
  typescript: "snippet.ts",
  python: "snippet.py",
};

/** In a bundle's logs, all kept bytes lie in this segment: the tensor file after its header. */
export const TENSOR_SEGMENT = "bundle-0";

const MIB = 2 ** 20;
export const MAX_ENTRIES = 1000;
const MAX_TOTAL_BYTES = 8192 * MIB;
/** The entries that are read into memory. */
const maxBytes = new Map([
  [entryNames.manifest, MIB],
  [snippetNames.typescript, 64 * MIB],
  [snippetNames.python, 64 * MIB],
  [entryNames.events, 1024 * MIB],
  [entryNames.journal, 1024 * MIB],
]);

const manifestSchema = v.object({
  format: v.literal(BUNDLE_FORMAT),
  product: v.literal(PRODUCT),
  version: v.string(),
  entries: v.array(
    v.object({
      name: v.string(),
      size: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
      sha256: v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/)),
    }),
  ),
});

export type Manifest = v.InferOutput<typeof manifestSchema>;
export type ManifestEntry = Manifest["entries"][number];

export interface LeftOut {
  ops: number;
  tensors: number;
  tensorBytes: number;
}

/** The manifest's word to people and other tools. Opening relies on the trace's own notices. */
export interface Contents {
  values: BundleValues;
  leftOut: LeftOut;
  notes: string[];
}

/** Why a file is not opened. The message follows "Cannot open FILE: ". */
export class Refusal extends Error {}

export function damaged(problem: string): Refusal {
  return new Refusal(`it is damaged: ${problem}. Ask for a new copy.`);
}

/** Names the limit that these entries break, if any. */
export function brokenLimit(entries: { name: string; size: number }[]): string | null {
  for (const { name, size } of entries) {
    const limit = maxBytes.get(name) ?? Infinity;
    if (size > limit) return `its entry ${name} is larger than the limit of ${limit / MIB} MiB`;
  }
  const total = entries.reduce((sum, { size }) => sum + size, 0);
  if (total <= MAX_TOTAL_BYTES) return null;
  return `its contents are larger than the limit of ${MAX_TOTAL_BYTES / MIB} MiB`;
}

export function parseManifest(text: string): Manifest {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw damaged("its manifest is not JSON");
  }
  if (v.is(v.object({ format: v.number() }), json) && json.format > BUNDLE_FORMAT) {
    throw new Refusal(
      `it has format ${json.format}, and this version reads format ${BUNDLE_FORMAT}. ` +
        "To open it, update the extension.",
    );
  }
  const parsed = v.safeParse(manifestSchema, json);
  if (parsed.success) return parsed.output;
  throw damaged(
    `the field "${v.getDotPath(parsed.issues[0]) ?? "format"}" of its manifest is wrong`,
  );
}
