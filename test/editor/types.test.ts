import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openEditor, packagedVsix, runApiSuite } from "../support/editor";
import { Workbench } from "./workbench";
import { createWorkspace, settings } from "./workspace";

const PATIENCE_MS = 60_000;
const SNIPPET = `import * as torch from "tensor-sleuth";

const x = torch.ones([2, 3], { dtype: "float17" });
x.transpose`;
const screenshots = path.join(__dirname, "..", "..", "test-results", "screenshots");

function workspace() {
  const folder = createWorkspace();
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

test("loose, project and untitled snippets have types, from the checkout", async () => {
  const suite = path.join(__dirname, "types-suite.ts");
  await runApiSuite({ suite, folder: workspace(), settings });
});

test("a loose snippet has types, from the packaged VSIX", async () => {
  const folder = workspace();
  fs.writeFileSync(path.join(folder, "loose.ts"), SNIPPET);
  const { page, close } = await openEditor({ vsix: await packagedVsix(), folder, settings });
  try {
    page.setDefaultTimeout(PATIENCE_MS);
    const workbench = new Workbench(page);
    await workbench.openFile("loose.ts");
    await page.locator(".squiggly-error").first().waitFor();
    await workbench.command("Problems: Focus on Problems View");
    const problems = page.locator(".markers-panel .marker-message-line");
    await expect
      .poll(() => problems.allInnerTexts(), { timeout: PATIENCE_MS })
      .toEqual([expect.stringContaining("float17")]);

    await workbench.editor.click();
    await page.keyboard.press("ControlOrMeta+End");
    await workbench.command("Show or Focus Hover");
    await page.locator(".monaco-hover", { hasText: "two dimensions swapped" }).waitFor();
    await page.screenshot({ path: path.join(screenshots, "types-hover.png") });

    await workbench.editor.click();
    await page.keyboard.press("ControlOrMeta+End");
    await page.keyboard.type(";");
    await page.keyboard.press("Enter");
    await page.keyboard.type("torch.manual");
    await page.locator(".suggest-widget .monaco-list-row", { hasText: "manualSeed" }).waitFor();
  } finally {
    await page.screenshot({ path: path.join(screenshots, "types-completion.png") });
    await close();
  }
});
