import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { Context } from "../../engine/inspect/context";
import { fileAnswers } from "../../engine/inspect/files/answers";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { layOut } from "../../engine/tensor-files/safetensors";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "file-rows-"));
const ALL = { filter: "", hideEqual: false, start: 0, count: Infinity };
afterAll(() => fs.rmSync(folder, { recursive: true }));

/** Each tensor is a list of bytes. */
function write(name: string, tensors: Record<string, ArrayLike<number>>): string {
  const { header, tensors: ordered } = layOut(
    Object.entries(tensors).map(([name, values]) => {
      const { length } = values;
      return { name, dtype: "uint8", shape: [length], length, bytes: Uint8Array.from(values) };
    }),
  );
  const file = path.join(folder, `${name}.safetensors`);
  fs.writeFileSync(file, Buffer.concat([header, ...ordered.map(({ bytes }) => bytes)]));
  return file;
}

const contextOf = (...files: string[]) =>
  new Context(new EngineLanes({ noGpu: null }), null, files);

async function matched(context: Context, options = {}) {
  while ((await fileAnswers.matchFiles(context, {})).pending > 0);
  const { rows } = await fileAnswers.fileRows(context, { ...ALL, ...options });
  return Object.fromEntries(rows.map(({ name, match }) => [name, match]));
}

test("a long list comes in small pages, in natural order, and is filtered by words", async () => {
  const layers = Array.from({ length: 20_000 }, (_, i) => [`layers.${19_999 - i}.weight`, [1]]);
  const context = contextOf(write("long", Object.fromEntries(layers)));
  const page = await fileAnswers.fileRows(context, { ...ALL, start: 9 });
  expect(page.total).toBe(20_000);
  expect(page.rows[1].name).toBe("layers.10.weight");
  expect(JSON.stringify(page).length).toBeLessThan(100_000);

  const { rows } = await fileAnswers.fileRows(context, { ...ALL, filter: " UINT8  .777. " });
  expect(rows.map(({ name }) => name)).toEqual(["layers.777.weight"]);
});

test("a difference in a large tensor's last element is found", async () => {
  const zeros = new Uint8Array(1_500_000);
  const a = write("zeros", { large: zeros, same: zeros });
  const b = write("last", { large: zeros.with(-1, 1), same: zeros });
  expect(await matched(contextOf(a, b))).toEqual({ large: "differs", same: "equal" });
  expect(await matched(contextOf(a, b), { hideEqual: true })).toEqual({ large: "differs" });
});

test("results are not kept once a file has changed", async () => {
  const context = contextOf(write("a", { x: [1], y: [2] }), write("b", { x: [1], y: [2] }));
  expect(await matched(context)).toEqual({ x: "equal", y: "equal" });
  write("b", { x: [9], y: [2], z: [3] });
  expect(await matched(context)).toEqual({ x: "differs", y: "equal", z: "only-in-b" });
});
