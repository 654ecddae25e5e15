import { type OpFilter, outcomeOf } from "../../protocol";
import { checkOf } from "../../report/report";
import type { Op, Site, Trace, Value } from "../../trace/trace";
import { badgeBit, type OpIndex } from "./op-index";

/** Whether the op at a position passes the filter. */
export function matcherOf(trace: Trace, index: OpIndex, filter: OpFilter) {
  const { dtype, device, verdict, badge } = filter;
  const words = filter.text?.toLowerCase().match(/\S+/g) ?? [];
  const withFindings = new Set(trace.findings.map(({ op }) => op));
  const lines = new Map<Site, string>();

  const touches = (op: Op, test: (value: Value) => boolean) =>
    op.results.some(test) || op.inputs.some(test);

  function lineOf({ site }: Op): string {
    const text = lines.get(site) ?? index.script.textAt(site.file, site.line) ?? site.file ?? "";
    lines.set(site, text);
    return text;
  }

  function hasWords(op: Op): boolean {
    const { module } = op.scope ?? {};
    const names = op.results.map((value) => trace.storages.nameOf(value));
    // Every op is "aten.….default", which would make such words as "a" and "ten" match all.
    const name = op.name.replace(/^aten\.|\.default$/g, "");
    const parts = [name, lineOf(op), module?.path, module?.class, op.backward?.node, ...names];
    const text = parts.join("\n").toLowerCase();
    return words.every((word) => text.includes(word) || isFullName(word, op));
  }

  function hasVerdict(op: Op): boolean {
    return trace.lanes.some(({ id }) => {
      const check = checkOf(trace, op, id);
      return check && outcomeOf(check) === verdict;
    });
  }

  return (position: number): boolean => {
    const op = index.ops[position];
    if (dtype && !touches(op, (value) => value.dtype === dtype)) return false;
    if (device && !touches(op, (value) => value.device === device)) return false;
    if (badge === "finding" && !withFindings.has(op.index)) return false;
    if (badge && badge !== "finding" && !(index.badgesAt(position) & badgeBit(badge))) return false;
    return (!verdict || hasVerdict(op)) && (words.length === 0 || hasWords(op));
  };
}

function isFullName(word: string, { name }: Op): boolean {
  return word.startsWith("aten.") && name.toLowerCase().startsWith(word);
}
