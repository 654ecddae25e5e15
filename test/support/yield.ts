import { setImmediate } from "node:timers/promises";
import { afterEach } from "vitest";

// A file of tests that never wait starves its worker's link to the runner, which then times out.
afterEach(() => setImmediate());
