import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { declarationsFile, emitDeclarations } from "../../../scripts/build/declarations.mjs";
import { publicSurface } from "../../../scripts/build/public-surface.mjs";
import { packageCommand } from "../../../scripts/dependencies.mjs";
import { root } from "../../../scripts/root.mjs";

function folderWith(files: Record<string, string>) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "sleuth-types-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
  return folder;
}

/** Checks the declarations too, in a folder that has no Node types. */
function typeErrors(declarations: string, scripts: Record<string, string>) {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipDefaultLibCheck: true,
    target: "ES2022",
    module: "Preserve",
    types: [],
    paths: { "tensor-sleuth": ["./tensor-sleuth.d.ts"] },
  };
  const cwd = folderWith({
    ...scripts,
    "tensor-sleuth.d.ts": declarations,
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  const args = [packageCommand("typescript", "tsc"), "-p", "."];
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
  return (stdout + stderr).split("\n").filter((line) => /^\S/.test(line));
}

const emitted = () => fs.readFileSync(declarationsFile, "utf8");

beforeAll(emitDeclarations);

test.each(["examples", "test/cases/founding"])("the snippets in %s type-check", (folder) => {
  const scripts = fs
    .readdirSync(path.join(root, folder))
    .filter((name) => name.endsWith(".ts"))
    .map((name) => [name, fs.readFileSync(path.join(root, folder, name), "utf8")]);
  expect(scripts.length).toBeGreaterThan(0);
  expect(typeErrors(emitted(), Object.fromEntries(scripts))).toEqual([]);
});

test("misuse is a type error", () => {
  const script = `import * as torch from "tensor-sleuth";
    torch.ones([2], { dtype: "float17" });
    torch.ones([2]).transpose(0);
    torch.ones([2]).noSuchMethod();`;
  const errors = typeErrors(emitted(), { "wrong.ts": script });
  expect(errors.map((error) => /^wrong\.ts\((\d)/.exec(error)?.[1])).toEqual(["2", "3", "4"]);
});

test("joining modules keeps overloads, namespaces and classes, and drops the rest", () => {
  const modules = folderWith({
    "index.d.ts": `export * from "./ops"; export * from "./tensor"; export * as nn from "./nn";`,
    "ops.d.ts": `import type { Tensor as T } from "./tensor";
      /** Of all. */ export declare function max(input: T): T;
      /** Along one. */ export declare function max(input: T, dim: number): [T, T];
      export declare function max(input: string, other: string): string;
      type Spread<Options> = [dim?: number | Options];
      declare function variance(input: T, ...rest: Spread<{ dim: number }>): T;
      export { variance as var };
      export declare const relu: (input: import("./tensor").Tensor) => T;`,
    "tensor.d.ts": `import * as ops from "./ops";
      type Methods = { [Name in keyof typeof ops]: unknown };
      export interface Tensor extends Methods { readonly rank: number }
      export {};`,
    "nn.d.ts": `import { Base } from "./base"; import * as ops from "./ops";
      export { max } from "./ops";
      export declare const relu: { plain: typeof ops.relu };
      export declare class Linear extends Base { #private; private secret; size: number }`,
    "base.d.ts": `export declare abstract class Base { train(): this }
      export declare const unused: Buffer;`,
  });
  const declarations = publicSurface(modules, "index.d.ts", "tensor-sleuth");
  expect(declarations).toContain("/** Along one. */\nmax(dim: number): [Tensor, Tensor];");
  expect(declarations).not.toMatch(/unused|secret|private|Methods|Spread/);

  const script = `import * as torch from "tensor-sleuth";
    declare const x: torch.Tensor;
    const [values] = torch.var(x.max().relu().var({ dim: 0 })).max(0);
    torch.nn.relu.plain(torch.nn.max(values)).rank + new torch.nn.Linear().train().size;
    x.max("only a function takes this");
    torch.Base;`;
  const errors = typeErrors(declarations, { "use.ts": script });
  expect(errors.map((error) => /^use\.ts\((\d)/.exec(error)?.[1])).toEqual(["5", "6"]);
});
