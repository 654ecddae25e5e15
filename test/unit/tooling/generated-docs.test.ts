import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { pages } from "../../../scripts/docs/pages.mjs";
import { root } from "../../../scripts/root.mjs";

test.each(Object.keys(pages))("%s is up to date", async (page) => {
  const written = fs.readFileSync(path.join(root, page), "utf8").replaceAll("\r\n", "\n");
  expect(written, "Run `npm run docs`.").toBe(await pages[page]());
});
