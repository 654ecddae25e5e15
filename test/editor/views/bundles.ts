import fs from "node:fs";
import path from "node:path";
import { afterAll, afterEach, expect, test } from "vitest";
import { eventually, type Session } from "../session";
import { SidePanel } from "../side-panel";

export function bundlesSuite(session: Session) {
  const page = () => session.editor.page;
  const inWorkspace = (name: string) => path.join(session.folder, name);
  const editorText = async () => (await session.workbench.editor.innerText()).replace(/\s+/g, " ");

  const doubleClick = (name: string) =>
    page().getByRole("treeitem", { name, exact: true }).dblclick();

  afterEach(() => session.workbench.command("Notifications: Clear All Notifications"));
  afterAll(() => fs.rmSync(inWorkspace("bare.repro.zip"), { force: true }));

  test("a double click opens a bundle in its own tab, or says why not", async () => {
    const inTab = new SidePanel(page(), "editor");
    await session.workbench.command("View: Close All Editors");
    await session.workbench.command("File: Focus on Files Explorer");
    await doubleClick("cut.repro.zip");
    await inTab.frame.getByRole("alert").getByText("the zip file is cut short").waitFor();
    await session.workbench.command("View: Close All Editors");
    await doubleClick("theirs.repro.zip");
    await inTab.waitForRun("format-1.ts from theirs.repro.zip");
  });

  test("a bundle is replayed, reported, exported with no values and compared", async () => {
    const { workbench } = session;
    await workbench.command("Tensor Sleuth: Replay Repro Bundle");
    await eventually(() => workbench.activeTab()).toContain("Replay of theirs.repro.zip");
    await eventually(editorText).toMatch(/reproduces/i);

    await workbench.command("Tensor Sleuth: Copy Issue Report");
    await workbench.notification("Copied the issue report").waitFor();
    expect(await page().evaluate(() => navigator.clipboard.readText())).toContain("`overflow`");

    await workbench.command("Tensor Sleuth: Export Repro Bundle");
    await workbench.choose("No tensor values");
    await workbench.answerFileDialog("Export Repro Bundle", inWorkspace("bare.repro.zip"));
    await workbench.notification("exported with no tensor values").waitFor();

    await workbench.command("Tensor Sleuth: Compare Runs");
    await workbench.choose("on show");
    await page().getByPlaceholder("Choose the run to compare").waitFor();
    await workbench.choose("bare.repro.zip");
    await eventually(() => workbench.activeTab()).toContain("theirs.repro.zip ↔ bare.repro.zip");
  });

  test("a bundle's snippet is shown before it runs, and its run can be reduced", async () => {
    const { workbench, panel } = session;
    await workbench.command("Tensor Sleuth: Run Bundle's Snippet");
    await eventually(editorText).toContain("torch.manualSeed(7)");
    await workbench.notification("read it").getByRole("button", { name: "Run This Code" }).click();
    await panel.waitForRun("Untitled");
    await workbench.command("Tensor Sleuth: Reduce Run");
    await workbench.notification("The original is under Recent runs").waitFor();
    await workbench.command("View: Revert and Close Editor");
  });
}
