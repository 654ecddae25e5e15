/** One seed was drawn from on two kinds of device, and the script compared what came of it. */
import { deviceType } from "../lanes/torch-ops";
import { describeState } from "../random/describe";
import type { Finding } from "../protocol";
import type { Op, Trace } from "../trace/trace";
import type { Rule } from "./analysis";
import { type Mismatch, mismatchesIn, mismatchLink } from "./evidence/comparisons";
import { shortName } from "./evidence/dataflow";
import { linkAt } from "./evidence/wording";
import { lineKey, lineText } from "./evidence/places";
import { chosenSeed, elementCount } from "./random/random-steps";

function deviceOf(op: Op): string {
  return deviceType(op.draw?.generator.device ?? "");
}

/** Equal for draws that look as if they should agree. Dropout is another op on each device. */
function expectationOf(op: Op): string | null {
  const seed = op.draw && chosenSeed(op.draw.before);
  const distribution = shortName(op)
    .replace(/_like$|_$/, "")
    .replace(/.*dropout.*/, "bernoulli");
  return seed ? `${seed} ${distribution} ${elementCount(op)}` : null;
}

/** The draw on the CPU comes first. */
function counterparts({ ownDraws: [left, right] }: Mismatch): [Op, Op] | null {
  const unmatched = new Map<string | null, Op[]>();
  for (const op of [...left].reverse()) {
    const alike = unmatched.get(expectationOf(op)) ?? [];
    alike.push(op);
    unmatched.set(expectationOf(op), alike);
  }
  unmatched.delete(null);
  for (const op of right) {
    const other = unmatched.get(expectationOf(op))?.pop();
    if (!other || deviceOf(other) === deviceOf(op)) continue;
    return deviceOf(op) === "cpu" ? [op, other] : [other, op];
  }
  return null;
}

function fixFor(trace: Trace, op: Op): string {
  if (/dropout|bernoulli/.test(shortName(op))) {
    return "Turn dropout off for the comparison, or draw one mask on the CPU and move it to the device.";
  }
  const name = shortName(op);
  const device = trace.start.language === "python" ? "device" : `"${deviceOf(op)}"`;
  const example = /^rand(n|int|perm)?$/.test(name) ? `: \`torch.${name}(…).to(${device})\`` : "";
  return `Draw on the CPU and move the result to the device${example}.`;
}

function findingOf(trace: Trace, [first, second]: [Op, Op], mismatch: Mismatch): Finding {
  const { site } = second;
  const seed = second.draw && chosenSeed(second.draw.before);
  const links = [first, second].map((op) => {
    const state = op.draw ? ` (${describeState(op.draw.before)})` : "";
    return linkAt(op.site, `\`${shortName(op)}\` draws on ${deviceOf(op)}${state}`, op);
  });
  return {
    rule: "rng-device-streams",
    severity: mismatch.fatal ? "error" : "warning",
    file: site.file,
    line: site.line,
    op: second.index,
    message: `One seed, two streams. ${deviceOf(first)} and ${deviceOf(second)} have different generators, so with seed ${seed} \`${shortName(second)}\` gives unrelated numbers on them. The comparison on ${lineText(mismatch.site, site)} sets one against the other.`,
    fix: fixFor(trace, second),
    chain: [...links, mismatchLink(mismatch)],
  };
}

export const rngDeviceStreams: Rule = async ({ trace, lineage }) => {
  const devices = new Set(trace.random.steps.flatMap(({ op }) => (op ? deviceOf(op) : [])));
  if (devices.size < 2) return [];
  const findings = new Map<string, Finding>();
  for (const mismatch of mismatchesIn(lineage)) {
    const pair = counterparts(mismatch);
    if (!pair || findings.has(lineKey(pair[1].site))) continue;
    findings.set(lineKey(pair[1].site), findingOf(trace, pair, mismatch));
  }
  return [...findings.values()];
};
