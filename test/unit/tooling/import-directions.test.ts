import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { packageCommand } from "../../../scripts/dependencies.mjs";

const FORBIDDEN = [
  ["kernels", "../engine/assets"],
  ["kernels/gpu", "../../engine/protocol"],
  ["kernels", "vscode"],
  ["engine/trace", "vscode"],
  ["engine/trace", "../../extension/main"],
  ["engine", "../webview/main"],
  ["engine/trace", "../../test/support/editor"],
  ["extension", "../kernels/dtype"],
  ["extension", "../engine/assets"],
  ["extension/views", "../../engine/trace/reader"],
  ["extension", "../engine/client-side"],
  ["extension", "../webview/main"],
  ["extension", "webgpu"],
  ["webview", "../engine/client"],
  ["webview/views", "../../engine/client/engine"],
  ["webview", "../kernels/dtype"],
  ["webview", "../extension/main"],
  ["webview", "vscode"],
  ["webview", "node:fs"],
];

const ALLOWED = [
  ["kernels/gpu", "../dtype"],
  ["engine/trace", "../../kernels/dtype"],
  ["engine/trace", "../protocol"],
  ["engine/client", "vscode-jsonrpc/node"],
  ["extension", "vscode"],
  ["extension", "../engine/client"],
  ["extension/views", "../../engine/client/engine"],
  ["extension", "../engine/protocol/report"],
  ["webview", "../engine/protocol"],
  ["webview/views", "../../engine/protocol/report"],
  ["test/unit", "../../engine/trace/reader"],
];

const fileFor = (folder, specifier) => `${folder}/${specifier.replace(/\W/g, "_")}.ts`;
let refused;

beforeAll(() => {
  const project = fs.mkdtempSync(path.join(os.tmpdir(), "import-directions-"));
  fs.copyFileSync(
    path.join(__dirname, "../../../.oxlintrc.json"),
    path.join(project, ".oxlintrc.json"),
  );
  for (const [folder, specifier] of [...FORBIDDEN, ...ALLOWED]) {
    fs.mkdirSync(path.join(project, folder), { recursive: true });
    const source = `import { thing } from "${specifier}";\nthing();\n`;
    fs.writeFileSync(path.join(project, fileFor(folder, specifier)), source);
  }
  const oxlint = packageCommand("oxlint", "oxlint");
  const { stdout } = spawnSync(process.execPath, [oxlint, "--format=json"], {
    cwd: project,
    encoding: "utf8",
  });
  fs.rmSync(project, { recursive: true });
  refused = JSON.parse(stdout)
    .diagnostics.filter(({ code }) => code.includes("no-restricted-imports"))
    .map(({ filename }) => filename.replaceAll("\\", "/"));
});

test.each(FORBIDDEN)("%s may not import %s", (folder, specifier) => {
  expect(refused).toContain(fileFor(folder, specifier));
});

test.each(ALLOWED)("%s may import %s", (folder, specifier) => {
  expect(refused).not.toContain(fileFor(folder, specifier));
});
