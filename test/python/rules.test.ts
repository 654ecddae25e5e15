import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { caseRunner, CASES } from "../support/cases";
import { lanesOf, unmetExpectations } from "../support/expectations";

const run = caseRunner();
const FOLDER = path.join(CASES, "rules");

test.each(fs.readdirSync(FOLDER).filter((name) => /\.(py|ts)$/.test(name)))(
  "%s gets the findings that it names, and no others",
  async (name) => {
    const file = path.join(FOLDER, name);
    const text = fs.readFileSync(file, "utf8");
    expect(unmetExpectations(text, await run(file, { lanes: lanesOf(text) }))).toEqual([]);
  },
);
