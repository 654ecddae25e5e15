import "./shell.css";
import type { FunctionComponent } from "preact";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { DevicesView } from "../devices/devices-view";
import { DiffView } from "../diff/diff-view";
import { type Navigation, NavigationContext, type ViewName } from "../navigation";
import { OpsView } from "../ops/ops-view";
import { Overview } from "../overview/overview";
import { RandomTab } from "../random/random-tab";
import { StaleNotice } from "./stale-notice";
import { TabList } from "./tab-list";
import { frontOf, NARROW_GROUPS, type TabGroup, WIDE_GROUPS } from "./tabs";
import { TensorTab } from "./tensor-tab";
import { useSelection } from "./use-selection";
import { ViewBoundary } from "./view-boundary";

const WIDE = matchMedia("(min-width: 720px)");

const VIEWS: Record<ViewName, FunctionComponent> = {
  overview: Overview,
  ops: OpsView,
  tensor: TensorTab,
  diff: DiffView,
  devices: DevicesView,
  random: RandomTab,
};

export function RunView() {
  const groups = useIsWide() ? WIDE_GROUPS : NARROW_GROUPS;
  const [shown, setShown] = useState<readonly ViewName[]>([]);
  const show = useCallback(
    (view: ViewName) => setShown((old) => [view, ...old.filter((other) => other !== view)]),
    [],
  );
  const navigation = useSelection(show);

  // One flat, keyed list, so that a view keeps its state when a resize moves it to the other side.
  return (
    <div class={groups === WIDE_GROUPS ? "shell shell-wide" : "shell"}>
      <StaleNotice />
      {groups.flatMap((group) => {
        const front = frontOf(group, shown);
        return [
          <TabList key={group.side} group={group} front={front} onShow={show} />,
          ...group.views.map((view) => (
            <TabPanel
              key={view}
              view={view}
              side={group.side}
              inFront={view === front}
              navigation={navigation}
            />
          )),
        ];
      })}
    </div>
  );
}

interface TabPanelProps extends Pick<TabGroup, "side"> {
  view: ViewName;
  inFront: boolean;
  navigation: Navigation;
}

/**
 * A view starts when it is first shown. Behind another, it keeps its state and the selection that
 * it last saw, so that it costs the engine nothing. Ops always runs, to follow the editor's cursor.
 */
function TabPanel({ view, side, inFront, navigation }: TabPanelProps) {
  const seen = useRef<Navigation | null>(null);
  if (inFront || view === "ops") seen.current = navigation;
  const content = useMemo(() => {
    const View = VIEWS[view];
    return (
      <ViewBoundary>
        <View />
      </ViewBoundary>
    );
  }, [view]);

  // A link that brings another view to the front must not leave the keyboard's focus nowhere.
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const focused = document.activeElement;
    if (inFront && focused?.closest("[role=tabpanel][inert]")) element.current?.focus();
  }, [inFront]);

  return (
    <div
      ref={element}
      id={`view-${view}`}
      class={`shell-view shell-${side}`}
      role="tabpanel"
      aria-labelledby={`tab-${view}`}
      tabIndex={0}
      inert={!inFront}
    >
      <NavigationContext.Provider value={seen.current}>
        {seen.current && content}
      </NavigationContext.Provider>
    </div>
  );
}

function useIsWide(): boolean {
  const [isWide, setIsWide] = useState(WIDE.matches);
  useLayoutEffect(() => {
    const update = () => setIsWide(WIDE.matches);
    WIDE.addEventListener("change", update);
    return () => WIDE.removeEventListener("change", update);
  }, []);
  return isWide;
}
