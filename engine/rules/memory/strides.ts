/** What a layout's strides mean, and where the script got them from. */
import { coalesce, isContiguous, type Layout } from "../../../kernels/layout";
import { formatShape } from "../../ops/lowering/views";
import type { ChainLink } from "../../protocol";
import type { Op, Trace, Value } from "../../trace/trace";
import { isView } from "../evidence/dataflow";
import { linkAt, opText, typeText } from "../evidence/wording";

function dimensionsOf({ shape, strides }: Layout): { size: number; stride: number }[] {
  const all = shape.map((size, dim) => ({ size, stride: strides[dim] }));
  return all.filter(({ size }) => size > 1).sort((a, b) => a.stride - b.stride);
}

/** Whether several elements lie at one place, as after `expand` or `unfold`. */
export function overlapsItself(layout: Layout): boolean {
  if (layout.shape.includes(0)) return false;
  let reach = 0;
  for (const { size, stride } of dimensionsOf(layout)) {
    if (stride <= reach) return true;
    reach += (size - 1) * stride;
  }
  return false;
}

/** Whether every step of `view` moves along dimensions of `base` without running off their ends. */
export function walksWithin(view: Layout, base: Layout): boolean {
  const dimensions = dimensionsOf(coalesce([base])[0])
    .filter(({ stride }) => stride > 0)
    .toReversed();
  const reached = dimensions.map(() => 0);
  const moves = [...dimensionsOf(view), { size: 2, stride: view.offset - base.offset }];
  for (const { size, stride } of moves) {
    let rest = stride;
    dimensions.forEach((dimension, i) => {
      reached[i] += (size - 1) * Math.floor(rest / dimension.stride);
      rest %= dimension.stride;
    });
    if (rest !== 0 || stride < 0) return false;
  }
  return dimensions.every(({ size }, i) => reached[i] < size);
}

export function stridesText(value: Value): string {
  return `${typeText(value)} with strides ${formatShape(value.strides)}`;
}

export function nameText(trace: Trace, value: Value, otherwise: string): string {
  const name = trace.storages.nameOf(value);
  return name ? `\`${name}\`` : otherwise;
}

/** The op that first made the value other than contiguous, as a chain's first link. */
export function stridesOrigin(trace: Trace, value: Value): ChainLink[] {
  let origin: Op | null = null;
  let link: Value | undefined = value;
  while (link?.producer && !isContiguous(link)) {
    origin = link.producer;
    link = isView(origin) ? origin.inputs.at(0) : undefined;
  }
  const result = origin?.results.at(0);
  if (!origin || !result) return [];
  return [linkAt(origin.site, `${opText(trace, origin)} gives ${stridesText(result)}`, origin)];
}
