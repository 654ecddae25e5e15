import fs from "node:fs";
import path from "node:path";
import type { Locator } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually, type Session } from "../session";
import { SidePanel } from "../side-panel";

const FILE = "paused.py";
const SCRIPT = `import threading
import numpy as np
import torch

def inner(weights):
    counts = np.array([[2**63 - 1, -5]])
    return weights, counts

weights = torch.tensor([[1.5, -2, 3], [4, 0.25, 6]], requires_grad=True)
inner(weights.bfloat16().T)
threading.Event().wait()
`;
const BREAKPOINT_LINE = 7;
/** The test debugger's key for the command, which works whatever the menus offer. */
const INSPECT_KEY = "Control+Alt+F9";
const BY_ROWS = ["1.5", "-2", "3", "4", "0.25", "6"];
const BY_COLUMNS = ["1.5", "4", "-2", "0.25", "3", "6"];

/** The tests follow one debug session, from before it starts until it runs on. */
export function breakpointSuite(session: Session) {
  const page = () => session.editor.page;
  const inspector = () => new SidePanel(page(), "editor");
  const row = (view: string, text: string | RegExp) =>
    page().locator(`.debug-${view} .monaco-list-row`, { hasText: text }).first();
  const tab = (name: string) =>
    page().locator(".tab", { has: page().getByText(name, { exact: true }) });
  const closeTab = (name: string) => tab(name).click({ button: "middle" });
  const copies = () =>
    fs
      .readdirSync(session.editor.globalStorage, { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith("tensor.safetensors"));

  async function inspectFromMenu(target: Locator) {
    await target.click({ button: "right" });
    // A menu ignores clicks for a moment after it opens.
    await page().getByRole("menuitem", { name: "Inspect Tensor" }).hover();
    await page().keyboard.press("Enter");
  }

  async function inspectTyped(expression: string) {
    await session.workbench.command("Tensor Sleuth: Inspect Tensor");
    const input = page().getByPlaceholder("model.weight.grad");
    await input.fill(expression);
    await input.press("Enter");
  }

  async function expectTab(name: string, values: string[]) {
    await tab(name).waitFor();
    await eventually(() => inspector().frame.getByRole("gridcell").allTextContents()).toEqual(
      values,
    );
  }

  async function expectMessage(text: string) {
    await session.workbench.notification(text).waitFor();
    await session.workbench.command("Notifications: Clear All Notifications");
  }

  async function stopDebugging() {
    await page().locator(".debug-toolbar").getByRole("button", { name: /^Stop/ }).click();
    await page().locator(".debug-toolbar").waitFor({ state: "hidden" });
  }

  let formerView: Locator | undefined;

  beforeAll(async () => {
    const shown = page().locator(".activitybar .checked .action-label");
    if (await shown.isVisible()) {
      const [name] = (await shown.getAttribute("aria-label"))!.split(/ [(-]/);
      formerView = page().locator(
        `.activitybar .action-item:not(.checked) [aria-label^="${name}"].action-label`,
      );
    }
    fs.writeFileSync(path.join(session.folder, FILE), SCRIPT);
    await session.workbench.openFile(FILE);
  });

  afterAll(async () => {
    if (await page().locator(".debug-toolbar").isVisible()) await stopDebugging();
    for (const left of [row("watch", "weights"), row("breakpoints", FILE)]) {
      if (!(await left.isVisible())) continue;
      await left.hover();
      await left.getByRole("button", { name: /^Remove/ }).click();
    }
    await closeTab(FILE);
    if (await formerView?.isVisible()) await formerView?.click();
  });

  test("with no Python session, it says how to get one", async () => {
    await page().keyboard.press(INSPECT_KEY);
    await expectMessage("No program is being debugged. Set a breakpoint");
    await session.workbench.command("Debug Another Language");
    await page().locator(".debug-toolbar").waitFor();
    await page().keyboard.press(INSPECT_KEY);
    await expectMessage('"Idle" is not a Python debug session');
    await stopDebugging();
  });

  test("a paused variable opens with its values and its layout", async () => {
    await session.workbench.goToLine(BREAKPOINT_LINE);
    await page().keyboard.press("F9");
    await session.workbench.command("Debug with debugpy");
    await row("variables", "weights").waitFor({ timeout: 120_000 });
    await inspectFromMenu(row("variables", "weights"));
    await expectTab("weights", BY_COLUMNS);
    expect(await inspector().facts("Inspector")).toMatchObject({
      dtype: "bfloat16",
      shape: "[3, 2]",
    });
    expect(await inspector().facts("Metadata")).toMatchObject({
      device: "cpu",
      strides: "[1, 3]",
      requires_grad: "yes",
      "paused at": `${FILE}:${BREAKPOINT_LINE}, in inner`,
    });
  });

  test("closing a paused tensor's tab removes its copy", async () => {
    expect(copies()).toHaveLength(1);
    await closeTab("weights");
    await eventually(copies).toEqual([]);
  });

  test("a name in the editor opens a NumPy array, with exact integers", async () => {
    await inspectFromMenu(session.workbench.editor.getByText("counts", { exact: true }).first());
    await expectTab("counts", ["9223372036854775807", "-5"]);
    await closeTab("counts");
  });

  test("a watched expression opens", async () => {
    await page().locator(".pane-header", { hasText: "Watch" }).hover();
    await page().getByRole("button", { name: "Add Expression" }).click();
    await page().locator(".debug-watch input").fill("weights[2] * 2");
    await page().keyboard.press("Enter");
    await inspectFromMenu(row("watch", "tensor("));
    await expectTab("weights[2] * 2", ["6", "12"]);
    await closeTab("weights[2] * 2");
  });

  test("a global opens although a local has its name", async () => {
    await row("variables", "Locals").click();
    await row("variables", "Globals").click();
    await inspectFromMenu(row("variables", /weights.*requires_grad=True/s));
    await expectTab("weights", BY_ROWS);
    await closeTab("weights");
  });

  test("a typed expression is evaluated in the selected frame", async () => {
    await row("call-stack", "<module>").click();
    await inspectTyped("counts");
    await expectMessage("name 'counts' is not defined");
    await inspectTyped("weights.shape");
    await expectMessage("is of type torch.Size, not a tensor");
    expect(copies()).toEqual([]);
    await inspectTyped("weights");
    await expectTab("weights", BY_ROWS);
  });

  test("once the program runs on, it asks for a pause, and open tensors stay", async () => {
    const toolbar = page().locator(".debug-toolbar");
    await toolbar.getByRole("button", { name: /^Continue/ }).click();
    await toolbar.getByRole("button", { name: /^Pause/ }).waitFor();
    await page().keyboard.press(INSPECT_KEY);
    await expectMessage("The program is not paused");
    await stopDebugging();
    await expectTab("weights", BY_ROWS);
    await closeTab("weights");
  });
}
