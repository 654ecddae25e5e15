import type { EngineClient } from "../client";
import {
  counted,
  type FileEntry,
  type FileSummary,
  type JsonNumber,
  type Subject,
} from "../protocol";
import { parseSlice } from "../protocol/parse-slice";
import { printJson, type PrintOptions } from "./printing";
import { withSession } from "./session";
import { allRows, columns, oneLine, printSections, subjectOf, typeText } from "./tensor-files";

const JSON_FORMAT = 1;
/** More than this are printed only where a slice asks for them. */
const MAX_UNASKED_ELEMENTS = 256;

interface InspectOptions extends PrintOptions {
  python?: string;
  slice?: string;
}

interface Inspection {
  statistics: { label: string; text: string }[];
  nonFiniteCount?: number;
  /** Nested lists. */
  values?: string;
}

async function inspectTensor(
  client: EngineClient,
  subject: Subject,
  { name, shape, problem }: FileEntry,
  slice: string | undefined,
): Promise<Inspection> {
  if (problem || !shape) throw new Error(oneLine(problem ?? ""));
  const target = { ...subject, tensor: { kind: "file", file: 0, name } as const };
  if (slice !== undefined) {
    const values = await client.request("sliceText", { ...target, ...parseSlice(slice, shape) });
    return { statistics: [], values };
  }
  const { statistics, nonFiniteCount } = await client.request("figures", {
    ...target,
    whole: true,
  });
  const count = shape.reduce((product, size) => product * size, 1);
  if (count === 0 || count > MAX_UNASKED_ELEMENTS) return { statistics, nonFiniteCount };
  const values = await client.request("sliceText", { ...target, ...parseSlice("...", shape) });
  return { statistics, nonFiniteCount, values };
}

/** As in a report: NaN, the infinities and integers beyond 2^53 are strings. */
function jsonValue(text: string, { dtype }: FileEntry): JsonNumber | boolean {
  if (dtype === "bool") return text === "true";
  const fits = dtype?.includes("int") ? Number.isSafeInteger : Number.isFinite;
  return fits(Number(text)) ? Number(text) : text;
}

function tensorJson(entry: FileEntry, inspection: Inspection | null) {
  const { name, dtype, shape, note, problem } = entry;
  const { statistics = [], nonFiniteCount, values } = inspection ?? {};
  const figure = (wanted: string) => {
    const text = statistics.find(({ label }) => label === wanted)?.text;
    return text === undefined ? null : jsonValue(text, entry);
  };
  const nested = (text: string): unknown =>
    JSON.parse(text.replace(/[^\s,[\]]+/g, (each) => JSON.stringify(jsonValue(each, entry))));
  return {
    name,
    dtype,
    shape,
    note,
    problem,
    ...(nonFiniteCount !== undefined && { min: figure("min"), max: figure("max"), nonFiniteCount }),
    ...(values !== undefined && { values: nested(values) }),
  };
}

function metadataLines({ metadata, metadataCount }: FileSummary): string[] {
  if (metadataCount === 0) return [];
  const leftOut = metadataCount - metadata.length;
  const lines = columns(metadata.map(({ key, text }) => [key, text]));
  return ["Metadata", ...lines, ...(leftOut > 0 ? [`  and ${leftOut} more`] : [])];
}

function listSections(file: string, entries: FileEntry[]): string[][] {
  const rows = entries.map((entry) => [
    entry.name,
    typeText(entry),
    entry.problem ?? entry.note ?? "",
  ]);
  return [[`${oneLine(file)}: ${counted(entries.length, "tensor")}`, ...columns(rows)]];
}

function tensorSections(entry: FileEntry, { statistics, values }: Inspection): string[][] {
  const hint = entry.shape?.includes(0)
    ? []
    : ["Add --slice to see values, as in --slice '..., :8'."];
  return [
    [
      `${oneLine(entry.name)}: ${typeText(entry)}`,
      ...(entry.note ? [entry.note] : []),
      ...columns(statistics.map(({ label, text }) => [label, text])),
    ],
    values === undefined ? hint : [values],
  ];
}

export async function inspect(file: string, name: string | undefined, options: InspectOptions) {
  const subject = subjectOf([file], options.python);
  await withSession({ withoutGpu: true }, async ({ client }) => {
    const [summary] = await client.request("fileSummaries", subject);
    const all = (await allRows(client, subject)).flatMap(({ a }) => a ?? []);
    const entries = name === undefined ? all : all.filter((entry) => entry.name === name);
    if (name !== undefined && entries.length === 0) {
      throw new Error(`${file} has no tensor named "${name}". Leave the name out to list them.`);
    }
    if (options.slice !== undefined && entries.length !== 1) {
      throw new Error(`${file} has ${counted(all.length, "tensor")}. Name the one to slice.`);
    }
    const inspection =
      entries.length === 1 ? await inspectTensor(client, subject, entries[0], options.slice) : null;

    if (options.json) {
      const metadata = Object.fromEntries(summary.metadata.map(({ key, text }) => [key, text]));
      const tensors = entries.map((entry) => tensorJson(entry, inspection));
      return printJson({ format: JSON_FORMAT, metadata, tensors });
    }
    printSections([
      ...(inspection ? tensorSections(entries[0], inspection) : listSections(file, entries)),
      name === undefined ? metadataLines(summary) : [],
    ]);
  });
}
