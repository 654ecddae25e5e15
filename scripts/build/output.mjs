import fs from "node:fs";
import path from "node:path";

/** Replaces a file in one step, so that a running engine or another build never sees half of it. */
export function writeOutput(file, contents, mode = 0o644) {
  const bytes = Buffer.from(contents);
  if (fs.existsSync(file) && fs.readFileSync(file).equals(bytes)) return;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const temporary = `${file}.${process.pid}.tmp`;
  fs.writeFileSync(temporary, bytes, { mode });
  fs.renameSync(temporary, file);
}

/** The files under a folder, relative to it and sorted. */
export function listFiles(folder) {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.name !== "__pycache__" && !entry.name.endsWith(".tmp"))
    .flatMap((entry) =>
      entry.isDirectory()
        ? listFiles(path.join(folder, entry.name)).map((file) => path.join(entry.name, file))
        : [entry.name],
    )
    .sort();
}

/** Makes `target` hold the files of `source` and no others. */
export function mirrorFolder(source, target) {
  const files = listFiles(source);
  for (const file of files) {
    writeOutput(path.join(target, file), fs.readFileSync(path.join(source, file)));
  }
  for (const file of listFiles(target)) {
    if (!files.includes(file)) fs.rmSync(path.join(target, file), { force: true });
  }
}
