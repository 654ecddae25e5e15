import type { TensorRef } from "../../protocol";
import { cannotRead, type OpenFile, openFile } from "../../tensor-files/open-file";
import { readRanges } from "../../tensor-files/stored-array";
import type { Context } from "../context";
import type { TensorSource } from "../tensor-source";

/** Looks at the disk each time, so a file that has changed is listed afresh. */
export async function fileAt({ files, python }: Context, position: number): Promise<OpenFile> {
  if (files[position] === undefined) throw new Error("That file is not open.");
  return openFile(files[position], python);
}

export async function entrySource(file: OpenFile, name: string): Promise<TensorSource> {
  const entry = file.entries.get(name);
  if (!entry) throw new Error(`${file.name} has no tensor named "${name}".`);
  const failure = (cause: unknown) => cannotRead(`"${name}" in ${file.name}`, cause);
  if (!entry.array) throw failure(new Error(entry.problem));

  const { array } = entry;
  await array.store.prepare?.().catch((cause) => Promise.reject(failure(cause)));
  return {
    dtype: array.dtype,
    shape: array.shape,
    strides: array.strides,
    read(ranges) {
      try {
        return readRanges(array, ranges);
      } catch (cause) {
        throw failure(cause);
      }
    },
  };
}

export async function fileSource(
  context: Context,
  { file, name }: Extract<TensorRef, { kind: "file" }>,
): Promise<TensorSource> {
  return entrySource(await fileAt(context, file), name);
}
