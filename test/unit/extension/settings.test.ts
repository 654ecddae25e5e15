import { expect, test } from "vitest";
import { ruleNames } from "../../../engine/protocol";
import { contributes } from "../../../package.json";

test("the setting ignoredRules offers every rule, and nothing else", () => {
  const { items } = contributes.configuration.properties["tensorSleuth.ignoredRules"];
  expect(items.enum).toEqual(ruleNames.toSorted());
});
