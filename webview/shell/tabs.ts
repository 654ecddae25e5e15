import type { ViewName } from "../navigation";

export const TITLES: Record<ViewName, string> = {
  overview: "Overview",
  ops: "Ops",
  tensor: "Tensor",
  diff: "Diff",
  devices: "Devices",
  random: "Random",
};

export interface TabGroup {
  side: "left" | "right";
  label: string;
  views: readonly ViewName[];
}

export const NARROW_GROUPS: readonly TabGroup[] = [
  {
    side: "left",
    label: "Views",
    views: ["overview", "ops", "tensor", "diff", "devices", "random"],
  },
];

export const WIDE_GROUPS: readonly TabGroup[] = [
  { side: "left", label: "Views of the run", views: ["overview", "ops", "devices", "random"] },
  { side: "right", label: "Views of the selection", views: ["tensor", "diff"] },
];

/** `shown` lists the views that were brought to the front, the latest first. */
export function frontOf({ views }: TabGroup, shown: readonly ViewName[]): ViewName {
  return shown.find((view) => views.includes(view)) ?? views[0];
}

/** The tab that a key moves to, as the ARIA tabs pattern has it. */
export function tabAfterKey({ views }: TabGroup, from: ViewName, key: string) {
  const position = views.indexOf(from);
  const targets: Partial<Record<string, number>> = {
    ArrowLeft: position - 1,
    ArrowRight: (position + 1) % views.length,
    Home: 0,
    End: -1,
  };
  const target = targets[key];
  return target === undefined ? undefined : views.at(target);
}
