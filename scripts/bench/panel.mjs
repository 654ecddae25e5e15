// Times the panel in the tests' VS Code: npm run bench:panel. docs/panel/speed.md has the method.
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { execFileSync } from "node:child_process";
import { runCommand } from "../command.mjs";
import { root } from "../root.mjs";
import { toolVariables } from "../tools/variables.mjs";
import { installMeter } from "./meter.mjs";

Object.assign(process.env, toolVariables());
const require = createRequire(import.meta.url);
require("sucrase/register/ts");
const { openEditor, packagedVsix } = require("../../test/support/editor/index.ts");
const { SidePanel } = require("../../test/editor/side-panel.ts");
const { Workbench } = require("../../test/editor/workbench.ts");

const REPEATS = 10;
const SCROLL_FRAMES = 300;
const PATIENCE_MS = 120_000;
/** Lets the work that follows a paint end, so that it is not counted in the next one. */
const PAUSE_MS = 300;
const MEMORY_INTERVAL_MS = 500;

const folder = path.join(root, "test-results", "bench");

/** Recording takes longer than measuring, so a bundle from an earlier call is used again. */
function record(name, lanes) {
  const bundle = path.join(folder, `${name}.repro.zip`);
  if (fs.existsSync(bundle)) return bundle;
  console.log(`Recording ${name}.py…`);
  fs.mkdirSync(folder, { recursive: true });
  const script = fileURLToPath(new URL(`${name}.py`, import.meta.url));
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON;
  const options = ["--lanes", lanes, "--bundle", bundle, ...(python ? ["--python", python] : [])];
  execFileSync(process.execPath, [path.join(root, "dist", "cli.cjs"), "run", script, ...options]);
  return bundle;
}

function print(label, figures) {
  console.log(`  ${label.padEnd(28)}${figures}`);
}

const milliseconds = (time) => `${time.toFixed(0)} ms`;
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 2 : 0)} MB`;

function spread(times, shares = { median: 0.5, worst: 1 }) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => milliseconds(sorted[Math.ceil(share * sorted.length) - 1]);
  return Object.entries(shares)
    .map(([name, share]) => `${name} ${at(share)}`)
    .join(", ");
}

/** Of the JavaScript heap, the DOM and the array buffers of the process that holds the webview. */
async function watchMemory(page, frame) {
  const context = page.context();
  // Only a frame in a process of its own has a session. Otherwise it shares the workbench's.
  const own = await context.newCDPSession(frame).catch(() => null);
  const session = own ?? (await context.newCDPSession(page));
  const memory = { isShared: own === null, first: 0, peak: 0 };
  async function sample() {
    const usage = await session.send("Runtime.getHeapUsage");
    const bytes = usage.usedSize + usage.embedderHeapUsedSize + usage.backingStorageSize;
    memory.first ||= bytes;
    memory.peak = Math.max(memory.peak, bytes);
  }
  await sample();
  // A sample that is under way when the window closes fails, and is not needed.
  setInterval(() => sample().catch(() => {}), MEMORY_INTERVAL_MS).unref();
  return memory;
}

class Bench {
  constructor(page) {
    this.page = page;
    this.workbench = new Workbench(page);
    this.panel = new SidePanel(page);
    this.body = this.panel.frame.locator("body");
  }

  async openPanel() {
    await this.page.getByRole("tab", { name: "Tensor Sleuth" }).click();
    await this.panel.frame.getByRole("button").first().waitFor();
    await this.body.evaluate(installMeter);
    return (await this.body.elementHandle()).ownerFrame();
  }

  async openBundle(bundle) {
    await this.workbench.command("Tensor Sleuth: Open Repro Bundle");
    await this.workbench.answerFileDialog("Open Repro Bundle", bundle);
    await this.panel.waitForRun(path.basename(bundle));
  }

  /** From the event of this type that `act` causes, to the paint of the values that it asks for. */
  async timeToPaint(type, act) {
    await this.page.waitForTimeout(PAUSE_MS);
    await this.body.evaluate((_, event) => {
      window.timing = window.meter.timeToPaint(event);
    }, type);
    await act();
    return this.body.evaluate((_, patience) => {
      const failure = new Error(`Nothing was painted within ${patience} ms.`);
      const late = new Promise((_, reject) => setTimeout(reject, patience, failure));
      return Promise.race([window.timing, late]);
    }, PATIENCE_MS);
  }

  async repeat(label, type, act) {
    const times = [];
    for (let turn = 0; turn < REPEATS; turn++) {
      times.push(await this.timeToPaint(type, () => act(turn)));
    }
    print(label, spread(times));
  }

  async largeTensor() {
    const { page, panel } = this;
    console.log("A float32 tensor of 12 × 1500 × 1500");
    const ops = await panel.show("Ops");
    const row = ops.getByRole("treeitem").filter({ hasText: "bmm" }).last();
    await row.waitFor();
    print(
      "click to paint",
      milliseconds(await this.timeToPaint("pointerdown", () => row.dblclick())),
    );

    const view = panel.view("Tensor");
    const slider = view.getByRole("slider", { name: "Slide dimension 0" });
    await this.repeat("next slice, by the slider", "keydown", () => slider.press("ArrowRight"));

    const box = view.getByRole("textbox", { name: "Slice" });
    await this.repeat("typed slice", "keydown", async (turn) => {
      await box.fill(`${turn}, ::-1, ${turn}:`);
      await box.press("Enter");
    });

    const map = view.locator(".map-frame");
    const wheel = (pixels) => (turn) => page.mouse.wheel(0, turn % 2 === 0 ? pixels : -pixels);
    await this.timeToPaint("keydown", () => map.press("+"));
    await map.hover();
    await this.repeat("pan in the picture", "wheel", wheel(60));

    await this.timeToPaint("keydown", () => map.press("Enter"));
    await map.hover();
    await this.repeat("pan in the values", "wheel", wheel(2000));
  }

  async manyOps() {
    console.log("A trace of 100,000 ops, all unfolded");
    const ops = await this.panel.show("Ops");
    const tree = ops.getByRole("tree");
    await tree.waitFor();
    await ops.getByRole("button", { name: "Unfold all" }).click();
    await tree.evaluate(async (list) => {
      while (list.scrollHeight < 1e6) await new Promise(requestAnimationFrame);
    });
    for (const [label, stepPx] of [
      ["frames, 2 rows each", 44],
      ["frames, 300 rows each", 6600],
    ]) {
      await tree.evaluate((list) => list.scrollTo({ top: 0 }));
      await this.page.waitForTimeout(PAUSE_MS);
      const options = { frames: SCROLL_FRAMES, stepPx, pendingRow: ".outline-gap" };
      const scroll = (list, how) => window.meter.scroll(list, how);
      const { durations, incomplete } = await tree.evaluate(scroll, options);
      const times = spread(durations, { median: 0.5, "95%": 0.95, worst: 1 });
      print(label, `${times}; ${incomplete} of ${SCROLL_FRAMES} lacked rows`);
    }
  }
}

await runCommand(async () => {
  const largeTensor = record("large-tensor", "none");
  const manyOps = record("many-ops", "cpu");
  const { page, close } = await openEditor({
    vsix: await packagedVsix(),
    folder,
    viewport: { width: 1400, height: 1000 },
    settings: { "workbench.reduceMotion": "on" },
  });
  try {
    page.setDefaultTimeout(PATIENCE_MS);
    const cores = `${os.availableParallelism()} cores of ${os.cpus()[0].model}`;
    console.log(`${cores}, load average ${os.loadavg()[0].toFixed(1)}`);
    const bench = new Bench(page);
    const memory = await watchMemory(page, await bench.openPanel());
    await bench.openBundle(largeTensor);
    await bench.largeTensor();
    await bench.openBundle(manyOps);
    await bench.manyOps();

    console.log("Throughout");
    const { bytes, keys } = await bench.body.evaluate(() => window.meter.largest);
    print("largest message", `${megabytes(bytes)} (${keys})`);
    const holder = memory.isShared ? "webview and workbench" : "webview";
    const { peak, first } = memory;
    print(
      "peak memory",
      `${megabytes(peak)} for the ${holder}, from ${megabytes(first)} when empty`,
    );
  } finally {
    await close();
  }
});
