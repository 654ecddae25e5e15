/** What `inspect` and `diff` have in common. */
import path from "node:path";
import type { EngineClient } from "../client";
import { type FileEntry, type FileRow, MAX_FILE_ROWS, type Subject } from "../protocol";
import { printable } from "../report/text";
import { pythonCandidates } from "./interpreters";

export function subjectOf(files: string[], python: string | undefined): Subject {
  return { files: files.map((file) => path.resolve(file)), python: pythonCandidates(python) };
}

export async function allRows(client: EngineClient, subject: Subject): Promise<FileRow[]> {
  const all: FileRow[] = [];
  for (;;) {
    const page = { filter: "", hideEqual: false, start: all.length, count: MAX_FILE_ROWS };
    const { total, rows } = await client.request("fileRows", { ...subject, ...page });
    all.push(...rows);
    if (all.length >= total) return all;
  }
}

export function typeText({ dtype, shape }: Pick<FileEntry, "dtype" | "shape">): string {
  return [dtype, shape && `[${shape.join(", ")}]`].filter(Boolean).join(" ");
}

/** A file's own text must not pass for a line of ours, or steer the terminal. */
export function oneLine(text: string): string {
  return printable(text).replace(/[\t\n]/g, " ");
}

/** Indented, aligned columns. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells)
    row.forEach(({ length }, i) => (widths[i] = Math.max(widths[i] ?? 0, length)));
  return cells.map((row) =>
    `  ${row.map((cell, i) => cell.padEnd(widths[i])).join("  ")}`.trimEnd(),
  );
}

export function printSections(sections: string[][]): void {
  const filled = sections.filter((lines) => lines.length > 0);
  process.stdout.write(`${filled.map((lines) => lines.join("\n")).join("\n\n")}\n`);
}
