/** Lists a tensor file of any format, without reading its tensors. */
import path from "node:path";
import { denseLayout } from "../../kernels/layout";
import { type FileFormat, formatOfName, type PythonCandidates } from "../protocol";
import { DiskFile } from "./byte-store";
import { type Contents, type Entry, npyEntry } from "./contents";
import { readNpyHeader } from "./npy";
import { listNpz } from "./npz";
import { listPytorchFile } from "./pytorch-file";
import { dataStart, LENGTH_BYTES, parseContents } from "./safetensors";

const MAX_OPEN_FILES = 16;
/** These keep a page of names and shapes small, whatever a file claims. NumPy's limit is 64 too. */
const MAX_DIMENSIONS = 64;
const MAX_NAME_LENGTH = 500;
const GIT_LFS_POINTER = "version https://git-lfs";

const systemProblems: Record<string, string> = {
  ENOENT: "there is no such file",
  EACCES: "permission is denied",
  ENOSPC: "the temporary folder has no room to unpack it",
};

/** The same object for as long as the file stays as it is, so it can be a cache's key. */
export interface OpenFile {
  name: string;
  format: FileFormat;
  byteLength: number;
  entries: ReadonlyMap<string, Entry>;
  metadata: Contents["metadata"];
}

function listNpy(file: DiskFile): Contents {
  const header = readNpyHeader((length) => file.read(0, length), file.size);
  return { entries: [npyEntry(path.parse(file.path).name, header, file)], metadata: [] };
}

function listSafetensors(file: DiskFile): Contents {
  const start = dataStart(file.read(0, Math.min(file.size, LENGTH_BYTES)), file.size);
  const header = file.read(LENGTH_BYTES, start - LENGTH_BYTES).toString();
  const { tensors, metadata } = parseContents(header, file.size - start);
  const entries = tensors.map(({ name, dtype, code, shape, offset }): Entry => {
    if (!dtype) {
      const problem = "its dtype cannot be shown: save it as float32";
      return { name, dtype: code.slice(0, MAX_NAME_LENGTH), shape, problem };
    }
    const place = { store: file, start: start + offset, bigEndian: false };
    return { name, note: null, array: { dtype, ...denseLayout(shape), ...place } };
  });
  // The file's own order is by dtype, which parts a layer's tensors.
  const { compare } = new Intl.Collator("en", { numeric: true });
  return { entries: entries.sort((a, b) => compare(a.name, b.name)), metadata };
}

const listers: Record<
  FileFormat,
  (file: DiskFile, python: PythonCandidates) => Contents | Promise<Contents>
> = { npy: listNpy, npz: listNpz, safetensors: listSafetensors, pytorch: listPytorchFile };

/** Names can repeat: `{"a.b": x, "a": {"b": y}}` gives "a.b" twice. */
function byName(entries: Entry[]): Map<string, Entry> {
  const named = new Map<string, Entry>();
  const repeats = new Map<string, number>();
  for (const entry of entries) {
    const stem = entry.name.slice(0, MAX_NAME_LENGTH);
    let name = stem;
    while (named.has(name)) {
      repeats.set(stem, (repeats.get(stem) ?? 1) + 1);
      name = `${stem} (${repeats.get(stem)})`;
    }
    const rank = (entry.array ?? entry).shape?.length ?? 0;
    const problem = `it has more than ${MAX_DIMENSIONS} dimensions`;
    named.set(name, rank > MAX_DIMENSIONS ? { name, problem } : { ...entry, name });
  }
  return named;
}

async function list(
  file: DiskFile,
  format: FileFormat,
  python: PythonCandidates,
): Promise<OpenFile> {
  if (file.size === 0) throw new Error("it is empty");
  if (file.read(0, Math.min(file.size, GIT_LFS_POINTER.length)).toString() === GIT_LFS_POINTER) {
    throw new Error("it is only a Git LFS pointer: fetch the file with `git lfs pull`");
  }
  const { entries, metadata } = await listers[format](file, python);
  const name = path.basename(file.path);
  return { name, format, byteLength: file.size, entries: byName(entries), metadata };
}

/** The readers' errors are clauses. This makes a sentence of one. */
export function cannotRead(what: string, cause: unknown): Error {
  const { code = "", message } = cause as NodeJS.ErrnoException;
  const problem = systemProblems[code] ?? message.replace(/\.$/, "");
  return new Error(`Cannot read ${what}: ${problem}.`, { cause });
}

/** By path. The least recently used come first. */
const openFiles = new Map<string, { stamp: string; listing: Promise<OpenFile> }>();

/** Without `python`, no program is started. */
export async function openFile(location: string, python?: PythonCandidates): Promise<OpenFile> {
  try {
    const file = new DiskFile(location);
    const format = formatOfName(location);
    if (!format) throw new Error("its name must end in .npy, .npz, .safetensors, .pt or .pth");
    if (format === "pytorch" && !python) {
      throw new Error(
        "it takes your PyTorch to read it, and no program is started in Restricted Mode. " +
          "Trust this workspace, or save the tensors as .safetensors",
      );
    }
    let open = openFiles.get(location);
    if (open?.stamp !== file.stamp) {
      open = { stamp: file.stamp, listing: list(file, format, python ?? []) };
    }
    openFiles.delete(location);
    openFiles.set(location, open);
    if (openFiles.size > MAX_OPEN_FILES) openFiles.delete([...openFiles.keys()][0]);
    return await open.listing;
  } catch (error) {
    // Its cause, such as a missing PyTorch, may be mended before the next try.
    openFiles.delete(location);
    throw cannotRead(path.basename(location), error);
  }
}
