/** The snippet's end of the channel. It blocks, because the API is synchronous. */
import fs from "node:fs";
import {
  frameHead,
  frameLengths,
  type Kind,
  NO_BYTES,
  OP_ERROR,
  PREFIX_BYTES,
  type Reply,
  type ReplyOf,
  type Request,
  type RequestOf,
} from "../messages";

const CHANNEL = 3;
const LARGEST_TRANSFER = 2 ** 30;

class OpError extends Error {}
OpError.prototype.name = OP_ERROR;

function transfer(bytes: Uint8Array, direction: "read" | "write"): void {
  for (let done = 0; done < bytes.length;) {
    const length = Math.min(bytes.length - done, LARGEST_TRANSFER);
    let moved = 0;
    try {
      moved =
        direction === "read"
          ? fs.readSync(CHANNEL, bytes, done, length, null)
          : fs.writeSync(CHANNEL, bytes, done, length);
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      if (code === "EAGAIN" || code === "EINTR") continue;
      if (!syscall) throw error;
    }
    // The engine has gone, and nobody is left to tell.
    if (moved === 0) process.exit(1);
    done += moved;
  }
}

function receive(length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  transfer(bytes, "read");
  return bytes;
}

/** One round trip. Throws the error that the engine answers with. */
export function ask<K extends Kind>(
  kind: K,
  body: RequestOf<K>,
  given = NO_BYTES,
): { body: ReplyOf<K>; bytes: Uint8Array } {
  transfer(frameHead({ kind, body } as Request, given), "write");
  transfer(given, "write");
  const lengths = frameLengths(receive(PREFIX_BYTES));
  const reply = JSON.parse(receive(lengths.header).toString()) as Reply<K>;
  const bytes = receive(lengths.bytes);
  if ("error" in reply) throw new OpError(reply.error);
  return { body: reply.body, bytes };
}
