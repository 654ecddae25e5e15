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
try {
  const workbench = new Workbench(page);
  const panel = new SidePanel(page);
  await workbench.openFile(EXAMPLE);
  await workbench.runFromTitleBar();
  await panel.waitForRun(EXAMPLE);
  await workbench.resizeSideBar(820);
  await panel.verdict.getByRole("article").getByRole("button").first().click();
  await panel.frame.getByRole("table", { name: "Worst element" }).waitFor();
  await workbench.notification("Running").waitFor({ state: "hidden" });
  await page.mouse.move(1400, 800);
  fs.mkdirSync(images, { recursive: true });
  await page.screenshot({ path: path.join(images, "panel.png") });
} finally {
  await close();
}
