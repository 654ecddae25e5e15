import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { testPython } from "../../support/probe";
import { eventually, type Session } from "../session";
import { SidePanel } from "../side-panel";

const WRITE_FILES = `
import numpy as np, safetensors.torch, torch
np.save("turned.npy", np.asfortranarray(np.array([[1.5, 2, 3], [4, 5, np.nan]], ">f4")))
np.save("later.npy", np.array([2**63 - 1]))
np.save("objects.npy", np.array([{}]))
np.savez_compressed("before.npz", bias=[1.0, 2.0], weight=[4.0, 8.0], old=[0])
after = {"bias": torch.tensor([1.0, 2.0]), "weight": torch.tensor([4.0, 8.5]).bfloat16()}
safetensors.torch.save_file(after, "after.safetensors", {"step": "<b>12</b>"})
torch.save({"layers": [torch.tensor([i]) for i in range(500)], "epoch": 3}, "model.pt")
`;

export function filesSuite(session: Session) {
  const page = () => session.editor.page;
  const panel = () => new SidePanel(page(), "editor");
  const view = () => panel().frame;
  const list = () => view().getByRole("listbox", { name: "Tensors" });
  const rows = () => list().getByRole("option").allTextContents();
  const values = () => view().getByRole("gridcell").allTextContents();
  const inWorkspace = (name: string) => path.join(session.folder, name);
  const inExplorer = (name: string) => page().getByRole("treeitem", { name, exact: true });
  let written: string[] = [];

  async function compareFromMenu(name: string) {
    await inExplorer(name).click({ button: "right" });
    // A menu ignores clicks for a moment after it opens.
    await page().getByRole("menuitem", { name: "Compare Tensor Files" }).hover();
    await page().keyboard.press("Enter");
  }

  beforeAll(async () => {
    const earlier = fs.readdirSync(session.folder);
    execFileSync(testPython, ["-c", WRITE_FILES], { cwd: session.folder });
    written = fs.readdirSync(session.folder).filter((name) => !earlier.includes(name));
    await session.workbench.command("File: Focus on Files Explorer");
  });
  afterEach(async () => {
    const tabs = page().locator(".tab", { hasText: /\.(npy|npz|safetensors|pt)/ });
    for (let left = await tabs.count(); left > 0; left--) {
      await tabs.first().click({ button: "middle" });
      await eventually(() => tabs.count()).toBe(left - 1);
    }
  });
  afterAll(() => written.forEach((name) => fs.rmSync(inWorkspace(name))));

  test("a .npy file opens with no list, and follows changes on disk", async () => {
    await inExplorer("turned.npy").click();
    await eventually(values).toEqual(["1.5", "2", "3", "4", "5", "NaN"]);
    expect(await list().count()).toBe(0);
    fs.copyFileSync(inWorkspace("later.npy"), inWorkspace("turned.npy"));
    await eventually(values).toEqual(["9223372036854775807"]);
  });

  test("an object array is refused", async () => {
    await inExplorer("objects.npy").click();
    await eventually(() => view().getByRole("alert").innerText()).toContain("never loaded");
  });

  test("a checkpoint's long list works by keyboard and by filter", async () => {
    await inExplorer("model.pt").click();
    await eventually(values).toEqual(["0"]);
    await list().press("End");
    await eventually(values).toEqual(["499"]);
    expect((await rows()).length).toBeLessThan(200);
    await view().getByRole("textbox", { name: "Filter tensors" }).fill(".321");
    await eventually(rows).toEqual(["layers.321 int64 [1] "]);
    await eventually(values).toEqual(["321"]);
    expect(await panel().seriousFaults()).toEqual([]);
  });

  test("metadata stays text, and two tensors of one file can be compared", async () => {
    await inExplorer("after.safetensors").click();
    await view().getByRole("button", { name: "Metadata" }).click();
    await eventually(() => panel().facts("Metadata")).toEqual({ step: "<b>12</b>" });
    await view().getByRole("button", { name: "Compare with another tensor" }).click();
    await list().getByRole("option", { name: "weight" }).click();
    await eventually(values).toEqual(["-3", "-6.5", "1", "2", "4", "8.5"]);
  });

  test("two files that are selected in the Explorer are matched by name", async () => {
    await inExplorer("after.safetensors").click();
    await inExplorer("before.npz").click({ modifiers: ["ControlOrMeta"] });
    await compareFromMenu("before.npz");
    await page().locator(".tab.active", { hasText: "after.safetensors ↔ before.npz" }).waitFor();
    await eventually(rows).toEqual([
      "bias float32 → float64 [2] equal",
      "weight bfloat16 → float64 [2] differs",
      "old int64 [1] only in B",
    ]);
    await view().getByRole("button", { name: "Hide equal" }).click();
    await eventually(values).toEqual(["0", "0.5", "4", "8.5", "4", "8"]);
    expect(await panel().seriousFaults()).toEqual([]);
  });

  test("with one file selected, the other is picked", async () => {
    await compareFromMenu("later.npy");
    await page().locator(".quick-input-list .monaco-list-row", { hasText: "before.npz" }).click();
    await eventually(async () => (await rows())[0]).toBe("later int64 [1] only in A");
    await eventually(values).toEqual(["9223372036854775807"]);
  });
}
