import { Worker } from "node:worker_threads";

/** Windows keeps a dead parent's id, so the id is also tried. */
const WATCH = `
  const engine = require("node:worker_threads").workerData;
  setInterval(() => {
    try {
      process.kill(engine, 0);
      if (process.ppid === engine) return;
    } catch {}
    process.kill(process.pid, "SIGKILL");
  }, 500);
`;

/** On a thread of its own, since the snippet may be in an endless loop. */
export function exitWithEngine(): void {
  new Worker(WATCH, { eval: true, workerData: process.ppid }).unref();
}
