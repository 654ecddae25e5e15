import type { DeviceRequests } from "../../protocol";
import type { Answers } from "../context";
import { castHistory, runConversions } from "./conversion-lists";
import { deviceViews } from "./devices";
import { lossOf } from "./loss";

export const deviceAnswers: Answers<keyof DeviceRequests> = {
  devices: ({ folder }) => deviceViews(folder.trace),
  conversions: ({ folder }, { count }) => runConversions(folder, count),
  castHistory: ({ folder }, { value, count }) => castHistory(folder, value, count),
  loss: ({ folder }, { op, position, everyTime }) => lossOf(folder, { op, position }, everyTime),
};
