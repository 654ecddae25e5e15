import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { ScrollAxis } from "../controls/scroll-axis";
import { ROW_HEIGHT } from "./op-row";

/** The part of a long list that is in view. `first` may be a fraction of a row. */
export function useWindow(scroller: RefObject<HTMLElement | null>, rowCount: number) {
  const [height, setHeight] = useState(0);
  const [wanted, setFirst] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setHeight(entry.contentRect.height));
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, [scroller]);

  const visible = Math.max(height / ROW_HEIGHT, 1);
  const axis = new ScrollAxis(rowCount, visible, ROW_HEIGHT);
  const first = axis.clamp(wanted);
  const moveTo = (row: number) => {
    setFirst(row);
    scroller.current?.scrollTo({ top: axis.offsetOf(row) });
  };
  // In a list too long for a pixel a pixel, the same row has another offset once the length changes.
  useLayoutEffect(() => {
    const element = scroller.current;
    if (element && Math.abs(element.scrollTop - axis.offsetOf(first)) >= ROW_HEIGHT) moveTo(first);
  }, [axis.travel]);

  return {
    height,
    first,
    visible,
    travel: axis.travel,
    moveTo,
    onScroll: () => setFirst(axis.afterScroll(first, scroller.current?.scrollTop ?? 0)),
    /** Moves as little as it can. */
    stepTo: (row: number) => moveTo(axis.showing(first, row)),
    /** Shows the rows on both sides, unless the row is in view already. */
    jumpTo(row: number) {
      if (axis.showing(first, row) !== first) moveTo(axis.clamp(Math.round(row - visible / 2)));
    },
  };
}
