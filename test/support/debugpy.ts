import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import type { PausedFrame } from "../../extension/debugger/capture";

const HEADER = /^Content-Length: (\d+)\r\n\r\n/;

/** A script under the real debugpy, driven through the debug protocol. It pauses at `breakpoint()`. */
export class Debuggee implements PausedFrame {
  private readonly adapter: ChildProcessWithoutNullStreams;
  private readonly messages = new EventEmitter();
  private unread = Buffer.alloc(0);
  private sequence = 0;
  private threadId = 0;
  private frameId = 0;
  private output = "";

  constructor(private readonly python = process.env.TENSOR_SLEUTH_TEST_PYTHON!) {
    this.adapter = spawn(python, ["-m", "debugpy.adapter"]);
    this.adapter.stdout.on("data", (chunk) => this.receive(chunk));
    this.adapter.stderr.on("data", (chunk) => (this.output += chunk));
    this.adapter.on("exit", () => this.fail());
    this.messages.on("output", ({ output }) => (this.output += output));
    this.messages.on("terminated", () => this.fail());
  }

  async launch(program: string): Promise<void> {
    await this.request("initialize", { adapterID: "debugpy", pathFormat: "path" });
    await this.untilPaused(() =>
      Promise.all([
        once(this.messages, "initialized").then(() => this.request("configurationDone", {})),
        this.request("launch", { program, python: this.python, console: "internalConsole" }),
      ]),
    );
  }

  resume(): Promise<void> {
    return this.untilPaused(() => this.request("continue", { threadId: this.threadId }));
  }

  readonly evaluate: PausedFrame["evaluate"] = (request) =>
    this.request("evaluate", { ...request, frameId: this.frameId });

  readonly variables: PausedFrame["variables"] = (request) => this.request("variables", request);

  /** The `repr` of an expression's value. */
  async show(expression: string): Promise<string> {
    return (await this.evaluate({ expression, context: "watch" })).result;
  }

  async end(): Promise<void> {
    if (this.adapter.exitCode !== null) return;
    // The adapter ends the program when its client goes away.
    this.adapter.stdin.end();
    await once(this.adapter, "exit");
  }

  private async untilPaused(start: () => Promise<unknown>): Promise<void> {
    const [[{ threadId }]] = await Promise.all([once(this.messages, "stopped"), start()]);
    this.threadId = threadId;
    this.frameId = (await this.request("stackTrace", { threadId })).stackFrames[0].id;
  }

  private async request(command: string, args: object) {
    const seq = ++this.sequence;
    const json = JSON.stringify({ seq, type: "request", command, arguments: args });
    this.adapter.stdin.write(`Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`);
    const [response] = await once(this.messages, `response ${seq}`);
    if (!response.success) throw new Error(response.message);
    return response.body;
  }

  private receive(chunk: Buffer): void {
    this.unread = Buffer.concat([this.unread, chunk]);
    for (;;) {
      const header = HEADER.exec(this.unread.toString("latin1", 0, 64));
      const end = header ? header[0].length + Number(header[1]) : Infinity;
      if (!header || end > this.unread.length) return;
      const message = JSON.parse(this.unread.toString("utf8", header[0].length, end));
      this.unread = this.unread.subarray(end);
      if (message.type === "event") this.messages.emit(message.event, message.body);
      else this.messages.emit(`response ${message.request_seq}`, message);
    }
  }

  /** Rejects whatever is being waited for. */
  private fail(): void {
    if (this.messages.listenerCount("error") === 0) return;
    this.messages.emit("error", new Error(`The program ended:\n${this.output}`));
  }
}
