// Makes docs/images/ from the examples, in the tests' VS Code: npm run build, then run this file.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { root } from "./root.mjs";
import { toolVariables } from "./tools/variables.mjs";

Object.assign(process.env, toolVariables());
const require = createRequire(import.meta.url);
require("sucrase/register/ts");
const { openEditor, packagedVsix } = require("../test/support/editor/index.ts");
const { SidePanel } = require("../test/editor/side-panel.ts");
const { Workbench } = require("../test/editor/workbench.ts");

const EXAMPLE = "attention-overflow.ts";
const CUDA_BUNDLE = path.join(root, "test", "fixtures", "cuda-sample.repro.zip");
const images = path.join(root, "docs", "images");

const { page, close } = await openEditor({
  vsix: await packagedVsix(),
  folder: path.join(root, "examples"),
  viewport: { width: 1560, height: 1000 },
  settings: {
    "workbench.colorTheme": "Dark Modern",
    "workbench.reduceMotion": "on",
    "breadcrumbs.enabled": false,
    "editor.minimap.enabled": false,
    "editor.fontSize": 13,
    "editor.wordWrap": "on",
    "typescript.validate.enable": false,
  },
});
const workbench = new Workbench(page);
const panel = new SidePanel(page);

async function shoot(name, shown) {
  await shown.frame.locator(".map-frame[aria-busy=false]:visible").first().waitFor();
  await workbench.command("Notifications: Clear All Notifications");
  await page.mouse.move(24, 700);
  await page.evaluate(() => document.activeElement.blur());
  // The cast history and the charts arrive after the first picture.
  await page.waitForTimeout(2000);
  await page.screenshot({ path: path.join(images, name) });
}

async function shootFinding() {
  await workbench.openFile(EXAMPLE);
  await workbench.runFromTitleBar();
  await panel.waitForRun(EXAMPLE);
  await workbench.resizeSideBar(900);
  await shoot("panel.png", panel);
}

async function shootDiff() {
  await workbench.command("View: Close All Editors");
  await workbench.setTheme("Light Modern");
  await workbench.command("Tensor Sleuth: Open Repro Bundle");
  await workbench.answerFileDialog("Open Repro Bundle", CUDA_BUNDLE);
  await panel.waitForRun("cuda-sample.py");
  await workbench.command("Tensor Sleuth: Open in Editor");
  const wide = new SidePanel(page, "editor");
  await wide.waitForRun("cuda-sample.py");
  await page.locator('.activitybar [aria-label^="Tensor Sleuth"]').first().click();
  const ops = await wide.show("Ops");
  await ops.getByText("convolution", { exact: true }).first().click();
  await wide.show("Diff");
  await shoot("diff.png", wide);
}

try {
  fs.mkdirSync(images, { recursive: true });
  await shootFinding();
  await shootDiff();
} finally {
  await close();
}
