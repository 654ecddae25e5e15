import { layoutKey } from "../../trace/storages";
import type { Trace, Value } from "../../trace/trace";

interface Appearance {
  value: Value;
  op: number;
}

/**
 * The other layouts that ops saw over a value's storage, named ones first. Each is given as it
 * was last seen up to the value's own write, or else as it first appeared.
 */
export function aliasesOf(trace: Trace, own: Value): Appearance[] {
  if (!own.version) return [];
  const { storage, id: ownVersion } = own.version;
  const byLayout = new Map<string, Appearance>();
  const see = (value: Value, op: number) => {
    if (value.version?.storage !== storage) return;
    const key = layoutKey(value);
    const seen = byLayout.get(key);
    if (!seen || (seen.value !== value && value.version.id <= ownVersion)) {
      byLayout.set(key, { value, op: value.producer?.index ?? op });
    }
  };
  for (const { index, inputs, results } of trace.ops) {
    for (const value of inputs) see(value, index);
    for (const value of results) see(value, index);
  }
  byLayout.delete(layoutKey(own));
  const all = [...byLayout.values()];
  const isNamed = ({ value }: Appearance) => trace.storages.nameOf(value) !== undefined;
  return [...all.filter(isNamed), ...all.filter((alias) => !isNamed(alias))];
}
