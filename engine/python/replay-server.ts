/** The engine's end of a Python process that replays ops. A message is a JSON line, then raw bytes. */
import type { Socket } from "node:net";
import * as v from "valibot";
import type { Layout } from "../../kernels/layout";
import { dtypeNames } from "../../kernels/dtype";
import type { Exit } from "../run/front-end";
import type { ScriptProcess } from "../run/script-process";
import type { Argument } from "../trace/events";

/** Python's own clean-up, after which the process is ended. */
const LEAVING_MILLISECONDS = 10_000;
const NEWLINE = 10;

export interface SentTensor extends Layout {
  id: number;
  storage: number;
  dtype: string;
  device: string;
  /** How many bytes follow for it, in row-major order. None stand for zeros. */
  length: number;
}

export interface ReplayRequest {
  t: "replay";
  name: string;
  args: readonly Argument[];
  kwargs: Readonly<Record<string, Argument>>;
  settings: Readonly<Record<string, string>>;
  device: string;
  /** Whether it runs on another kind of device than it did, or in float64. */
  isForeign: boolean;
  /** Null for the recorded dtypes. Otherwise it runs in float64, on inputs moved by so many ULPs. */
  nudge: number | null;
  tensors: SentTensor[];
  /** The outputs to send back, and the ids of the written arguments to send back. */
  positions: number[];
  targets: number[];
}

export type ServerRequest = ReplayRequest | { t: "hardware"; device: string };

const result = v.object({
  dtype: v.picklist(dtypeNames),
  shape: v.array(v.number()),
  length: v.number(),
  position: v.nullable(v.number()),
  target: v.nullable(v.number()),
});
const failure = { type: v.string(), message: v.string(), poisoned: v.boolean() };
const reply = v.variant("t", [
  v.object({ t: v.literal("ready") }),
  v.object({ t: v.literal("hardware"), name: v.nullable(v.string()) }),
  v.object({ t: v.literal("results"), results: v.array(result), mappedTo: v.nullable(v.string()) }),
  v.object({ t: v.literal("unknown") }),
  /** The op raised. */
  v.object({ t: v.literal("raised"), ...failure }),
  /** The call could not be set up, or its results read. */
  v.object({ t: v.literal("failed"), ...failure }),
]);

export interface Answer {
  reply: v.InferOutput<typeof reply>;
  /** The bytes of each result. */
  contents: Uint8Array[];
}

export class ReplayServer {
  /** Whether a request ended the process, so that its exit says nothing of the script. */
  wasBroken = false;
  private readonly chunks: AsyncIterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);
  private isReady = false;
  private leaving: Promise<Exit> | undefined;

  constructor(
    private readonly socket: Socket,
    private readonly process: ScriptProcess,
  ) {
    this.chunks = socket[Symbol.asyncIterator]();
  }

  /** One at a time. If it throws, the process is gone. */
  async ask(request: ServerRequest, contents: Uint8Array[], seconds: number): Promise<Answer> {
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      this.kill();
    }, seconds * 1000);
    try {
      await this.untilReady();
      this.socket.write(`${JSON.stringify(request)}\n`);
      for (const bytes of contents) this.socket.write(bytes);
      return await this.receive();
    } catch (cause) {
      this.kill();
      const { signal } = await this.process.exited;
      const ended = signal ? `was ended by ${signal}` : "exited";
      const what = isLate ? `gave no answer in ${seconds} s` : ended;
      throw new Error(`PyTorch's process ${what} during the replay.`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Lets Python finish as it would have without us. */
  leave(): Promise<Exit> {
    return (this.leaving ??= this.askToLeave());
  }

  private async askToLeave(): Promise<Exit> {
    const timer = setTimeout(() => this.kill(), LEAVING_MILLISECONDS);
    try {
      await this.untilReady();
      this.socket.write(`${JSON.stringify({ t: "leave" })}\n`);
    } catch {
      // It has stopped serving already.
    }
    return this.process.exited.finally(() => clearTimeout(timer));
  }

  kill(): void {
    this.wasBroken = true;
    this.process.kill();
  }

  private async untilReady(): Promise<void> {
    if (!this.isReady) await this.receive();
    this.isReady = true;
  }

  private async receive(): Promise<Answer> {
    while (!this.rest.includes(NEWLINE)) this.rest = Buffer.concat([this.rest, await this.next()]);
    const line = await this.take(this.rest.indexOf(NEWLINE) + 1);
    const parsed = v.parse(reply, JSON.parse(Buffer.from(line).toString()));
    const contents: Uint8Array[] = [];
    for (const { length } of parsed.t === "results" ? parsed.results : []) {
      contents.push(await this.take(length));
    }
    return { reply: parsed, contents };
  }

  private async take(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length;) {
      if (this.rest.length === 0) this.rest = await this.next();
      const copied = this.rest.copy(bytes, filled);
      this.rest = this.rest.subarray(copied);
      filled += copied;
    }
    return bytes;
  }

  private async next(): Promise<Buffer> {
    const { done, value } = await this.chunks.next();
    if (done) throw new Error("The connection closed.");
    return value;
  }
}
