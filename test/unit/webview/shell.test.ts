import { expect, test } from "vitest";
import { briefChain, tellsElement } from "../../../webview/overview/repetition";
import { frontOf, NARROW_GROUPS, tabAfterKey, WIDE_GROUPS } from "../../../webview/shell/tabs";

test("the arrow keys wrap round a group of tabs, and Home and End go to its ends", () => {
  const [group] = NARROW_GROUPS;
  const keys = ["ArrowLeft", "ArrowRight", "Home", "End", "Tab"];
  const from = (tab: "overview" | "random") => keys.map((key) => tabAfterKey(group, tab, key));
  expect(from("overview")).toEqual(["random", "ops", "overview", "random", undefined]);
  expect(from("random")).toEqual(["devices", "overview", "overview", "random", undefined]);
});

test("each side of the wide layout shows the view of its own that was shown last", () => {
  expect(WIDE_GROUPS.map((group) => frontOf(group, []))).toEqual(["overview", "tensor"]);
  const shown = ["diff", "ops", "tensor", "overview"] as const;
  expect(WIDE_GROUPS.map((group) => frontOf(group, shown))).toEqual(["ops", "diff"]);
  expect(frontOf(NARROW_GROUPS[0], shown)).toBe("diff");
});

test("a chain does not repeat what its finding's message has told", () => {
  const chain = ["`mul` made inf", "`sub` gives NaN", "the value read has NaN"].map(
    (message, op) => ({ op, file: null, line: op + 1, message }),
  );
  const brief = briefChain({ message: "Overflow. `mul` made inf. The value read has NaN.", chain });
  expect(brief.map(({ op, message }) => [op, message])).toEqual([
    [0, "starts at `mul`"],
    [1, "`sub` gives NaN"],
    [2, "shows here"],
  ]);
});

test("an element is spelled out unless the message names it and its inputs", () => {
  const element = { at: [0, 1], dtype: "float16", value: "inf" };
  expect(tellsElement({ message: "inf at [0, 1]", element })).toBe(true);
  expect(tellsElement({ message: "inf at [0, 11]", element })).toBe(false);
  const withInputs = { ...element, inputs: ["300", "300"] };
  expect(tellsElement({ message: "inf at [0, 1]", element: withInputs })).toBe(false);
  expect(tellsElement({ message: "from 300 and 300 at [0, 1]", element: withInputs })).toBe(true);
});
