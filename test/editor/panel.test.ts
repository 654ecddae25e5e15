import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { type Editor, openEditor, packagedVsix } from "../support/editor";
import { SidePanel } from "./side-panel";
import { Workbench } from "./workbench";
import { createWorkspace, settings } from "./workspace";

/** PyTorch's results: `addmm` rounds once, and `mm` then `add` rounds twice. */
const FUSED = [-14.953125, -33.09375, -4.375, -2.017578125, 9.046875, -7.83203125];
const SPLIT = FUSED.with(3, -2.015625);

const IMPORT = 'import * as torch from "tensor-sleuth";\n';
const ENDLESS = `${IMPORT}const x = torch.full([2], 21).add(21);\nwhile (true) {}`;
const PATIENCE_MS = 30_000;
const screenshots = path.join(__dirname, "..", "..", "test-results", "screenshots");

let folder: string;
let editor: Editor;
let workbench: Workbench;
let panel: SidePanel;

const eventually = <T>(read: () => Promise<T> | T) => expect.poll(read, { timeout: PATIENCE_MS });
const shownValues = () => eventually(async () => (await panel.values()).map(Number));
const verdictText = () => eventually(() => panel.verdict.innerText());
const diffText = () => eventually(() => panel.section("CPU/GPU diff").innerText());

async function runText(text: string) {
  await workbench.replaceText(text);
  await workbench.runFromTitleBar();
}

/** The engines that this test's own VS Code has started. */
function engineIds(): number[] {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
  const rows = [...table.matchAll(/^\s*(\d+)\s+(\d+)\s+(.*)$/gm)];
  const descendants = (parent: number): RegExpExecArray[] =>
    rows
      .filter((row) => Number(row[2]) === parent)
      .flatMap((row) => [row, ...descendants(Number(row[1]))]);
  return descendants(process.pid)
    .filter((row) => row[3].includes("engine.cjs"))
    .map((row) => Number(row[1]));
}

beforeAll(async () => {
  folder = createWorkspace();
  const viewport = { width: 1400, height: 1300 };
  editor = await openEditor({ vsix: await packagedVsix(), folder, settings, viewport });
  workbench = new Workbench(editor.page);
  panel = new SidePanel(editor.page);
  editor.page.setDefaultTimeout(PATIENCE_MS);
});

afterEach(async ({ task }) => {
  await editor.page.screenshot({
    path: path.join(screenshots, `${task.name.replace(/\W+/g, "-")}.png`),
  });
});

afterAll(async () => {
  await editor?.close();
  fs.rmSync(folder, { recursive: true, force: true });
});

test("the empty panel says what to do, and starts no engine", async () => {
  await editor.page.locator(".activitybar").getByRole("tab", { name: "Tensor Sleuth" }).click();
  await panel.frame.getByRole("button", { name: "Run Snippet" }).waitFor();
  await workbench.resizeSideBar(340);
  expect(engineIds()).toEqual([]);
});

describe.each([
  {
    file: "addmm-half.ts",
    device: "gpu",
    line: 8,
    failingLine: 12,
    printed: JSON.stringify([SPLIT.slice(0, 3), SPLIT.slice(3)]),
  },
  { file: "addmm-half.py", device: "cpu", line: 5, failingLine: 15, printed: "-0.0020" },
])("$file", ({ file, device, line, failingLine, printed }) => {
  const bundle = "addmm-half.repro.zip";

  async function findOp(name: string) {
    await panel.opList.press("End");
    await eventually(async () => {
      if ((await panel.op(name).count()) === 0) await panel.opList.press("PageUp");
      return panel.op(name).count();
    }).toBeGreaterThan(0);
    await panel.selectOp(name);
  }

  test(`${file} runs from the palette, and its failing line is a click away`, async () => {
    await workbench.openFile(file);
    await workbench.command("Tensor Sleuth: Run Snippet");
    await panel.waitForRun(file);
    await verdictText().toContain("AssertionError");
    await panel.verdict
      .getByRole("button", { name: `line ${failingLine}` })
      .first()
      .click();
    await eventually(() => workbench.cursorLine()).toBe(failingLine);

    await panel.verdict.getByRole("button", { name: "Output" }).click();
    await eventually(() => workbench.outputText()).toContain(printed);
    await workbench.command("View: Toggle Panel Visibility");
  });

  test(`${file} shows each op's line, verdicts and tensors`, async () => {
    for (const [name, values] of [
      ["add", SPLIT],
      ["mm", null],
      ["addmm", FUSED],
    ] as const) {
      await findOp(name);
      const verdicts = await panel.verdictsOf(panel.op(name));
      expect(verdicts).toContainEqual(expect.stringMatching(/^reference: (identical|rounding)/));
      const onGpu =
        device === "gpu"
          ? /^webgpu: repeats \(only tests repeatability/
          : /^webgpu: (identical|rounding)/;
      expect(verdicts).toContainEqual(expect.stringMatching(onGpu));
      if (values) await shownValues().toEqual(values);
    }
    await eventually(() => workbench.cursorLine()).toBe(line);
    expect(await panel.op("addmm").innerText()).toContain("torch.addmm(bias, left, right)");
    expect(await panel.facts("Tensor")).toMatchObject({
      dtype: "float16",
      device,
      shape: "[2, 3]",
      strides: "[3, 1]",
      min: "-33.09375",
      max: "9.046875",
    });

    await panel.section("Op").getByRole("button", { name: "float16[1]" }).click();
    // The float16 nearest to -7.2227 is -1849 / 256.
    await shownValues().toEqual([-1849 / 256]);
  });

  test(`${file} has a CPU/GPU diff with distances in ULPs`, async () => {
    await findOp("addmm");
    await diffText().toContain("agree in all 6 elements");
    await diffText().toContain("webgpu");
    expect(await panel.colouredCells()).toEqual([]);
    // The reference is exact arithmetic on the float16 inputs. A ULP between 8 and 16 is 2^-7.
    expect(await panel.worstElement()).toEqual([
      ["Worst element [0, 0]", "ULPs off"],
      ["A", "-14.953125", "0.49"],
      ["B", "-14.953125", "0.49"],
      ["reference", "-14.956954956054688"],
    ]);
  });

  test(`${file} comes back from its bundle`, async () => {
    await workbench.command("Tensor Sleuth: Export Repro Bundle");
    await workbench.answerFileDialog("Export Repro Bundle");
    await workbench.notification(`Exported ${bundle}`).waitFor();
    await workbench.command("View: Close All Editors");

    await workbench.command("Tensor Sleuth: Open Repro Bundle");
    await workbench.answerFileDialog("Open Repro Bundle", path.join(folder, bundle));
    await panel.waitForRun(`${file} from ${bundle}`);
    fs.rmSync(path.join(folder, bundle));
    await findOp("addmm");
    await shownValues().toEqual(FUSED);
    await diffText().toContain("agree in all 6 elements");
    await eventually(() => workbench.activeTab()).toContain(file);
    await eventually(() => workbench.cursorLine()).toBe(line);
    await workbench.command("Notifications: Clear All Notifications");
  });
});

test("the random state shows the GPU's generator escaping a fork in a loop", async () => {
  await workbench.openFile("fork-rng.ts");
  await workbench.runFromTitleBar();
  await panel.waitForRun("fork-rng.ts");
  await eventually(() =>
    panel.randomSteps.evaluateAll((steps) => steps.map((step) => step.ariaLabel)),
  ).toEqual([
    "10 times",
    "fork, save on cpu, line 4",
    "randn, draw on gpu, line 4",
    "gpu escaped; restored cpu, restore on cpu, escape on gpu, line 4",
  ]);
  await panel.randomSteps.nth(2).click();
  await eventually(() => workbench.cursorLine()).toBe(4);
  await eventually(() => panel.section("Op").innerText()).toContain("aten.randn");
  // A small draw moves Philox's offset on by 4.
  await eventually(() => panel.facts("Random state")).toEqual({
    before: "Philox, never seeded, offset 0",
    after: "Philox, never seeded, offset 4",
    "last pass": "Philox, never seeded, offset 40",
  });
  await panel.section("Random state").getByRole("listbox").press("ArrowDown");
  await eventually(() => panel.section("Random state").innerText()).toMatch(
    /restore default generator of cpu[^]*same as\s+fork, line 4\s+escape default generator of gpu/,
  );
});

describe("an untitled buffer", () => {
  test("a random op shows its generator's state before and after", async () => {
    await workbench.command("View: Close All Editors");
    await workbench.newBuffer(
      "TypeScript",
      `${IMPORT}torch.manualSeed(42);\nconst noise = torch.rand([3], { device: "gpu" });\nnoise.relu();`,
    );
    await workbench.runFromTitleBar();
    await panel.waitForRun("Untitled-1");
    await verdictText().toMatch(/No problems found[^]*Not checked on .*random/);
    await panel.selectOp("rand");
    await eventually(() => workbench.cursorLine()).toBe(3);
    expect(await panel.verdictsOf(panel.op("rand"))).toContain("cpu: unchecked: random");
    expect(await panel.facts("Generator")).toMatchObject({
      before: expect.stringMatching(/Philox.*seed 42, offset 0$/),
      after: expect.stringMatching(/Philox.*seed 42, offset 4$/),
    });
  });

  test("a finding has its line and its fix, and opens on its op", async () => {
    await runText(
      `${IMPORT}const x = torch.tensor([[1, 300], [2, 3]], { dtype: "float16" });\nconst squares = x.mul(x);\nconsole.log(squares.sub(squares).toList());`,
    );
    await verdictText().toMatch(/overflow\s+line 3[^]*Fix:/);
    await eventually(() => panel.values()).toEqual(["1", "inf", "4", "9"]);
  });

  test("the heat map marks the element in which the chosen sides differ", async () => {
    // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24. float32 drops the last term, and the bias cancels the rest.
    await runText(
      `${IMPORT}const x = torch.tensor([[2], [1 + 2 ** -12]]);\ntorch.addmm(torch.tensor([0, -1 - 2 ** -11]), x, x.transpose(0, 1));`,
    );
    await eventually(() => panel.section("Op").innerText()).toContain("aten.addmm");
    await panel.compare("cpu", "reference");
    await diffText().toContain("1 of 4 elements differs. B is nearer the reference.");
    await eventually(() => panel.colouredCells()).toEqual([3]);
    const [heading, a, , reference] = await panel.worstElement();
    expect(heading[0]).toBe("Worst element [1, 1]");
    expect(a).toEqual(["A", "0", (2 ** 23).toExponential(2)]);
    expect(Number(reference[1])).toBe(2 ** -24);
  });

  test("every element of a large tensor is in reach, also by keyboard", async () => {
    await runText(`${IMPORT}torch.arange(3 * 200 * 300).view([3, 200, 300]);`);
    await eventually(() => panel.facts("Tensor")).toMatchObject({ shape: "[3, 200, 300]" });
    await panel.goToElement([2, 150, 7]);
    await eventually(() => panel.valueAtCursor.innerText()).toBe(
      String(2 * 60_000 + 150 * 300 + 7),
    );
    await panel.frame.getByRole("grid").press("End");
    await panel.frame.getByRole("grid").press("ArrowDown");
    await eventually(() => panel.valueAtCursor.innerText()).toBe(
      String(2 * 60_000 + 151 * 300 + 299),
    );
  });

  test("the panel keeps its state while it is hidden", async () => {
    const before = await panel.valueAtCursor.innerText();
    await workbench.command("View: Show Explorer");
    await editor.page.locator(".explorer-folders-view").waitFor();
    await editor.page.locator(".activitybar").getByRole("tab", { name: "Tensor Sleuth" }).click();
    await eventually(() => panel.valueAtCursor.innerText()).toBe(before);
  });

  test("a long run is listed a few rows at a time", async () => {
    await runText(
      `${IMPORT}let x = torch.zeros([1]);\nfor (let step = 0; step < 400; step++) x = x.add(1);`,
    );
    await shownValues().toEqual([400]);
    expect(await panel.ops.count()).toBeLessThan(20);
    await panel.opList.press("Home");
    await shownValues().toEqual([0]);
    await panel.opList.press("ArrowDown");
    await shownValues().toEqual([1]);
  });

  test("a syntax error names its line", async () => {
    await runText(`${IMPORT}\nconst = 3;`);
    await verdictText().toMatch(/SyntaxError\s+line 3/);
  });

  test("an exception stays text, and keeps the ops before it", async () => {
    await runText(`${IMPORT}torch.full([2], 7);\nthrow new RangeError("<b>bold</b> claim");`);
    await verdictText().toMatch(/RangeError\s+line 3\s+<b>bold<\/b> claim/);
    await shownValues().toEqual([7, 7]);
  });

  test("Cancel ends an endless loop, whose ops show as it runs", async () => {
    await runText(ENDLESS);
    await panel.op("add").waitFor();
    await workbench.notification("Running").getByRole("button", { name: "Cancel" }).click();
    await verdictText().toContain("The run was cancelled");
    await shownValues().toEqual([42, 42]);
  });

  test("a killed engine is reported, and keeps the ops so far", async () => {
    await workbench.runFromTitleBar();
    await verdictText().toContain("2 ops recorded");
    const engines = engineIds();
    expect(engines).toHaveLength(1);
    process.kill(engines[0], "SIGKILL");
    await verdictText().toMatch(/The run crashed[^]*engine/);
    await shownValues().toEqual([42, 42]);
  });

  test("the next run works", async () => {
    await runText(`${IMPORT}torch.full([2], 3, { device: "gpu" }).mul(5);`);
    await verdictText().toContain("No problems found");
    await shownValues().toEqual([15, 15]);
    expect(await panel.section("Random state").count()).toBe(0);
  });
});
