/** What `torch.save` wrote. The user's PyTorch unpickles it, and says where each tensor lies. */
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import * as v from "valibot";
import { isDtype } from "../../kernels/dtype";
import { assetPath } from "../assets";
import type { PythonCandidates } from "../protocol";
import { chooseInterpreter } from "../python/interpreter";
import { type ByteStore, type DiskFile, readRange } from "./byte-store";
import type { Contents, Entry } from "./contents";
import { LazySpill, MAX_SPILL_BYTES, Spill } from "./spill";

const PATIENCE_MINUTES = 5;
/** A zip file's, or a pickle's as before PyTorch 1.6. */
const SIGNATURES = /^(PK|\x80)/;
const TRAILER_BYTES = 8;
const KEPT_ERROR_CHARACTERS = 2000;

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const described = { name: v.string(), dtype: v.string(), shape: v.array(count) };
const tensorSchema = v.union([
  v.object({ ...described, problem: v.string() }),
  v.object({
    ...described,
    strides: v.array(count),
    start: count,
    copied: v.boolean(),
    note: v.nullable(v.string()),
  }),
]);
const listingSchema = v.union([
  v.object({ refusal: v.string() }),
  v.object({
    tensors: v.array(tensorSchema),
    metadata: v.array(v.tuple([v.string(), v.string()])),
  }),
]);

/** The format of the output is described in tensor_sleuth_probe/saved_tensors.py. */
function runLister(python: string, file: string, output: number): Promise<void> {
  const main = path.join(assetPath("tensor_sleuth_probe"), "__main__.py");
  const child = spawn(python, ["-B", main, "--list-saved", file, String(MAX_SPILL_BYTES)], {
    stdio: ["ignore", output, "pipe"],
    timeout: PATIENCE_MINUTES * 60_000,
    windowsHide: true,
  });
  const kill = () => child.kill();
  process.once("exit", kill);
  let errors = "";
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-KEPT_ERROR_CHARACTERS);
  });
  return new Promise<void>((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      if (code === 0) return resolve();
      const cause = signal ?? (errors.trim().split("\n").at(-1) || `exit code ${code}`);
      const ending = child.killed ? `took over ${PATIENCE_MINUTES} minutes` : `stopped (${cause})`;
      reject(new Error(`PyTorch ${ending}`));
    });
  }).finally(() => process.off("exit", kill));
}

function readListing(output: number): v.InferOutput<typeof listingSchema> {
  const end = fs.fstatSync(output).size - TRAILER_BYTES;
  const length = Number(readRange(output, end, TRAILER_BYTES).readBigUInt64LE());
  return v.parse(listingSchema, JSON.parse(readRange(output, end - length, length).toString()));
}

function entryOf(
  tensor: v.InferOutput<typeof tensorSchema>,
  file: DiskFile,
  copies: ByteStore,
): Entry {
  if ("problem" in tensor) return tensor;
  const { name, dtype, shape, strides, start, copied, note } = tensor;
  if (!isDtype(dtype)) return { name, dtype, shape, problem: `its dtype ${dtype} is unknown here` };
  const store = copied ? copies : file;
  return {
    name,
    note,
    array: { dtype, shape, strides, offset: 0, bigEndian: false, store, start },
  };
}

export async function listPytorchFile(
  file: DiskFile,
  candidates: PythonCandidates,
): Promise<Contents> {
  // Python's lists of import paths end in .pth too.
  if (!SIGNATURES.test(file.read(0, Math.min(file.size, 2)).toString("latin1"))) {
    throw new Error("torch.save did not write it. If it is text, open it in the text editor");
  }
  const python = await chooseInterpreter(candidates).catch((cause: Error) => {
    throw new Error(`it takes PyTorch to read it. ${cause.message}`, { cause });
  });
  const copies = new LazySpill(() =>
    Spill.create(0, (output) => runLister(python.path, file.path, output)),
  );
  await copies.prepare();
  const listing = copies.reading(readListing);
  if ("refusal" in listing) throw new Error(listing.refusal);
  const entries = listing.tensors.map((tensor) => entryOf(tensor, file, copies));
  return { entries, metadata: listing.metadata };
}
