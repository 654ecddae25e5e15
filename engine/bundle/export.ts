import { buildReport } from "../report/report";
import { layOut } from "../tensor-files/safetensors";
import { blobKey } from "../trace/blobs";
import { EventLog } from "../trace/event-log";
import type { BlobRef, TraceEvent } from "../trace/events";
import type { Trace } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { keptTensors } from "./kept-tensors";
import { entryNames, snippetNames, TENSOR_SEGMENT } from "./manifest";
import { pathHider } from "./private-paths";
import { type NewEntry, writeZip } from "./zip-writer";

/** Tensor values hardly compress, and deflate is far slower than a disk. */
const MAX_COMPRESSED_TENSOR_BYTES = 64 * 2 ** 20;

type Relocate = (blob: BlobRef) => BlobRef | null;

/** The tensor file, and where each blob lies in it. */
function packTensors(folder: TraceFolder): { entry: NewEntry; relocate: Relocate } {
  const distinct = new Map([...keptTensors(folder.trace)].map((one) => [blobKey(one.bytes), one]));
  const { header, tensors, byteLength } = layOut(
    [...distinct.values()].map((tensor) => ({ ...tensor, length: tensor.bytes.length })),
  );
  const offsets = new Map(tensors.map(({ bytes, offset }) => [blobKey(bytes), offset]));
  function* chunks(): Generator<Uint8Array> {
    yield header;
    for (const { bytes } of tensors) yield folder.blobs.read(bytes);
  }
  const compress = byteLength <= MAX_COMPRESSED_TENSOR_BYTES;
  return {
    entry: { name: entryNames.tensors, chunks: chunks(), compress },
    relocate(blob) {
      const offset = offsets.get(blobKey(blob));
      return offset === undefined ? null : { segment: TENSOR_SEGMENT, offset, length: blob.length };
    },
  };
}

/** An event as a bundle holds it. Dropped bytes keep their old place, which the log calls dropped. */
function bundledEvent(event: TraceEvent, relocate: Relocate): TraceEvent {
  switch (event.t) {
    case "start":
      return { ...event, folder: null };
    case "version":
    case "restored":
      return event.bytes ? { ...event, bytes: relocate(event.bytes) ?? event.bytes } : event;
    case "check": {
      const results = event.results?.map((result) => {
        if (result === null || result === "recorded") return result;
        const bytes = relocate(result.bytes);
        return bytes && { ...result, bytes };
      });
      return { ...event, results };
    }
    default:
      return event;
  }
}

function* eventChunks(file: string): Generator<TraceEvent[]> {
  const log = new EventLog(file);
  try {
    for (let chunk = log.readChunk(); chunk.length > 0; chunk = log.readChunk()) yield chunk;
  } finally {
    log.close();
  }
}

/** Each stream becomes one event, because a path may be split between two pieces of output. */
function* withOutputJoined(chunks: Iterable<TraceEvent[]>, trace: Trace): Generator<TraceEvent[]> {
  const written = new Set<string>();
  for (const chunk of chunks) {
    yield chunk.flatMap((event): TraceEvent[] => {
      if (event.t !== "output") return [event];
      if (written.has(event.stream)) return [];
      written.add(event.stream);
      return [{ ...event, text: trace.output[event.stream] }];
    });
  }
}

function entriesOf(folder: TraceFolder): NewEntry[] {
  const { trace } = folder;
  const hidePaths = pathHider(trace.start.folder);
  const tensors = packTensors(folder);
  function* log(name: "events" | "journal"): Generator<Uint8Array> {
    for (const chunk of withOutputJoined(eventChunks(folder.file(name)), trace)) {
      const events = chunk.map((event) => hidePaths(bundledEvent(event, tensors.relocate)));
      yield Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
    }
  }
  const report = `${JSON.stringify(hidePaths(buildReport(trace)), null, 2)}\n`;
  const texts = [
    { name: snippetNames[trace.start.language], chunks: [Buffer.from(hidePaths(folder.source))] },
    { name: entryNames.report, chunks: [Buffer.from(report)] },
    { name: entryNames.events, chunks: log("events") },
    { name: entryNames.journal, chunks: log("journal") },
  ];
  return [...texts.map((entry) => ({ ...entry, compress: true })), tensors.entry];
}

const writeProblems: Partial<Record<string, string>> = {
  ENOSPC: "the disk is full. Free some space, or choose another place",
  EACCES: "that folder is not writable. Choose another place",
  EROFS: "that folder is not writable. Choose another place",
  EISDIR: "it is a folder. Give a file's name",
};

/** Writes a finished run as a repro bundle. A failure leaves any older file as it was. */
export async function exportBundle(folder: TraceFolder, destination: string) {
  if (!folder.trace.closed) {
    throw new Error("This run has not ended. Wait for it, or cancel it, and then export.");
  }
  try {
    return { byteLength: await writeZip(destination, entriesOf(folder)) };
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    throw new Error(`Cannot write ${destination}: ${writeProblems[code] ?? message}.`, { cause });
  }
}
