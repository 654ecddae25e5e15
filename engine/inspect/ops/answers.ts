import type { OpRequests } from "../../protocol";
import type { Answers } from "../context";
import { opAtLine } from "./op-at-line";
import { opDetail, opRows } from "./ops";
import { outlinePage } from "./outline-page";

export const opAnswers: Answers<keyof OpRequests> = {
  outline: ({ folder }, { view, start, count }) => outlinePage(folder, view, start, count),
  opAtLine: ({ folder }, cursor) => opAtLine(folder, cursor),
  ops: ({ folder }, { start, count }) => opRows(folder, start, count),
  op: ({ folder }, { index }) => opDetail(folder, index),
};
