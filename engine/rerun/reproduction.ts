/**
 * Whether a recorded finding reproduces. The rules read recorded values, so their finding it again
 * is not enough: a lane here must also give what the blamed op gave there.
 */
import { REFERENCE } from "../lanes/engine-lane";
import type { EngineLanes } from "../lanes/engine-lanes";
import { type Lane, RaisedOnLane } from "../lanes/lane";
import { TORCH_PREFIX } from "../lanes/torch-lane";
import { homeOf } from "../lanes/torch-ops";
import { Misuse } from "../ops/call";
import { planOn } from "../ops/evaluate";
import type { Check, Finding, Reproduction, RuleName, SideBySide } from "../protocol";
import { checkOp, type LaneOutcome, type OpOutcome } from "../replay/check-op";
import { argumentOf, callOf } from "../replay/recorded";
import { Sampler } from "../replay/sampling";
import { areIdentical } from "../replay/verdict";
import type { Op, Trace } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { isCompiledCall } from "../trace/twins";
import { epsilonOf } from "./closeness";
import { recordedHardware, sideBySide } from "./side-by-side";

type Judgement = Pick<Reproduction, "reproduces" | "reason">;

const yes = (reason: string): Judgement => ({ reproduces: "yes", reason });
const no = (reason: string): Judgement => ({ reproduces: "no", reason });
const cannotTell = (reason: string): Judgement => ({ reproduces: "cannot tell", reason });

const ABOUT_GENERATORS = "It is about the script's generators, and a replay draws no numbers.";

/** Faults that no single op shows when it runs again. */
const beyondReplay = new Map<string, string>([
  ["crash", "It is about the script's process, and a replay does not run the script."],
  ["memory-growth", "It is about what the script keeps alive, and a replay keeps nothing."],
  ["uninitialized", "It depends on what lay in unwritten memory, which is never recorded."],
  ["device-mismatch", "It is about where tensors lie, and a lane puts them all on one device."],
  ["rng-not-restored", ABOUT_GENERATORS],
  ["rng-reused", ABOUT_GENERATORS],
  ["rng-device-streams", ABOUT_GENERATORS],
] satisfies [RuleName, string][]);

const FURTHER_RUNS = 4;
const TRY_PYTORCH = "Try the lane torch:cpu.";

const listed = (ids: string[]) => new Intl.ListFormat("en").format(ids);

function isSameFault(one: Finding, other: Pick<Finding, "rule" | "op" | "file" | "line">): boolean {
  const isSamePlace = one.file === other.file && one.line === other.line;
  return one.rule === other.rule && (isSamePlace || (one.op !== null && one.op === other.op));
}

export function isAmong(finding: Finding, findings: readonly Finding[]): boolean {
  return findings
    .flatMap((each) => [each, ...(each.consequences ?? [])])
    .some((each) => isSameFault(finding, each));
}

function whyUnchecked({ reason, note }: Check): string {
  const isLeftOut = reason === "over budget" && note?.includes("values");
  return isLeftOut ? "The bundle does not hold its values." : (note ?? `The reason: ${reason}.`);
}

/** A fault of one rounding's size is absent from a lane that gives the expected element. */
function givesExpected({ element }: Finding, values: SideBySide | null, lane: string): boolean {
  const value = values?.here.find((each) => each.lane === lane)?.value;
  return value !== undefined && value === element?.expected && value !== values?.recorded.value;
}

/** The ops within a TorchScript call are recorded one by one, so those do run again. */
function isOfCompiledCode(op: Op): boolean {
  return isCompiledCall(op) || op.twinOf !== undefined;
}

/** Two paths that agree in half their digits may agree in all of them on another kernel. */
function isBetweenRoundings({ rule, element }: Finding): boolean {
  if (rule !== "path-divergence" || !element) return false;
  const [value, expected] = [Number(element.value), Number(element.expected)];
  return Math.abs(value - expected) <= Math.sqrt(epsilonOf([element])) * Math.abs(expected);
}

export class Reproducer {
  private readonly others: Lane[];

  constructor(
    private readonly original: Trace,
    /** The copy that was checked here, with the findings of this machine. */
    private readonly folder: TraceFolder,
    private readonly engine: EngineLanes,
    private readonly lanes: readonly Lane[],
  ) {
    this.others = lanes.filter(({ info }) => info.id !== REFERENCE);
  }

  /** It runs the op anew, since the replay may have sampled it out or not kept its results. */
  outcomeOf(op: Op): Promise<OpOutcome> {
    const sampler = new Sampler();
    return checkOp(this.folder, this.engine, this.others, op, (work) => sampler.affords(work));
  }

  async judge(finding: Finding): Promise<Reproduction> {
    const without = (judgement: Judgement) => ({ finding, ...judgement, values: null });
    const obstacle = beyondReplay.get(finding.rule);
    if (obstacle) return without(cannotTell(obstacle));
    if (this.lanes.length === 0) return without(cannotTell("No lane ran."));
    const op = this.folder.trace.ops.find(({ index }) => index === finding.op);
    if (!op) return without(cannotTell("It blames no recorded op, so there is nothing to run."));
    if (
      finding.rule === "path-divergence" &&
      [op, ...this.chainOf(finding)].some(isOfCompiledCode)
    ) {
      return without(cannotTell("One path is compiled code, which a bundle does not hold."));
    }
    // A mismatch is blamed on the op that brought it about, but shows in the one that raised.
    const suspects = finding.rule.endsWith("-mismatch") ? [op, ...this.chainOf(finding)] : [op];
    const raising = suspects.find(({ raised }) => raised);
    if (raising) return without(await this.judgeRaised(raising));
    const outcome = await this.outcomeOf(op);
    const values = sideBySide(this.original, op, outcome, finding.element);
    return { finding, ...(await this.judgeComputed(finding, op, outcome, values)), values };
  }

  private chainOf({ chain }: Finding): Op[] {
    const linked = new Set(chain.map(({ op }) => op));
    return this.folder.trace.ops.filter(({ index }) => linked.has(index));
  }

  private callOf(op: Op) {
    return callOf(this.folder.trace, op, (value) => argumentOf(value, this.folder.regionBytes));
  }

  /** Only PyTorch can show that a call works: the engine may be more lenient than it. */
  private async judgeRaised(op: Op): Promise<Judgement> {
    const working: string[] = [];
    const onPyTorch = this.others.filter(({ info }) => info.id.startsWith(TORCH_PREFIX));
    for (const lane of onPyTorch) {
      try {
        await lane.run(this.callOf(op));
        working.push(lane.info.id);
      } catch (error) {
        if (!(error instanceof RaisedOnLane)) continue;
        return yes(`The op raises on ${lane.info.id} too. ${error.message}`);
      }
    }
    if (working.length > 0) return no(`The op raised there, and works on ${listed(working)}.`);
    const hint = onPyTorch.length > 0 ? "" : ` ${TRY_PYTORCH}`;
    try {
      await planOn(this.engine.reference.backend, this.callOf(op), { precise: true });
      return cannotTell(`The op raised there, and the engine accepts the call.${hint}`);
    } catch (error) {
      if (error instanceof Misuse) return yes(`The engine refuses the call too: ${error.message}.`);
      return cannotTell(`No lane here could run the op. ${(error as Error).message}${hint}`);
    }
  }

  private async judgeComputed(
    finding: Finding,
    op: Op,
    outcome: OpOutcome,
    values: SideBySide | null,
  ): Promise<Judgement> {
    const checked = [...outcome.lanes].filter(([, { check }]) => check.verdict !== "unchecked");
    const reference = outcome.lanes.get(REFERENCE) as LaneOutcome;
    if (checked.length === 0) {
      return cannotTell(`No lane here could run the op. ${whyUnchecked(reference.check)}`);
    }
    // The reference has no kernel's habits, so it speaks only where no other lane does.
    const witnesses = checked.length > 1 ? checked.filter(([id]) => id !== REFERENCE) : checked;
    const idsWhere = (holds: (check: Check, id: string) => boolean) =>
      witnesses.filter(([id, { check }]) => holds(check, id)).map(([id]) => id);
    const hardware = recordedHardware(this.original, op);
    const alike = idsWhere(
      ({ verdict }, id) => verdict !== "diverged" && !givesExpected(finding, values, id),
    );
    const off = idsWhere((check) => check.off === "lane" || check.off === "both");
    const isRecordedOff = reference.check.verdict === "diverged";

    if (finding.rule === "nondeterminism") return this.judgeRepeats(op, outcome);
    if (isRecordedOff) {
      const wrong = [...alike, ...off];
      if (wrong.length > 0) {
        return yes(`On ${listed(wrong)} too, the op is further from the reference than rounding.`);
      }
      return no(
        `Only their result is off. The fault may need their ${hardware}, or their PyTorch.`,
      );
    }
    if (finding.rule === "device-divergence") return this.judgeDevices(finding, op, outcome);
    if (alike.length === 0) {
      return off.length > 0
        ? cannotTell(`On ${listed(off)}, the op has another fault: it is far from the reference.`)
        : no(`On ${listed(idsWhere(() => true))}, the op gives the expected value.`);
    }
    if (isBetweenRoundings(finding) && !alike.some((id) => this.repeatsBothPaths(finding, id))) {
      return cannotTell("The two paths differ by rounding, and no lane here rounds as theirs did.");
    }
    const gives = `On ${listed(alike)}, the op gives what it gave there`;
    if (this.isFoundAgain(finding)) return yes(`${gives}, and the rule finds the fault again.`);
    const gap = this.gapIn(finding);
    if (gap) return cannotTell(`${gives}, but the rule does not find the fault again. ${gap}`);
    return no(`${gives}, but the rule finds no fault in it.`);
  }

  private repeatsBothPaths(finding: Finding, lane: string): boolean {
    const verdicts = this.chainOf(finding).map(({ checks }) => checks.get(lane)?.check.verdict);
    return verdicts.every((verdict) => verdict === "identical");
  }

  private isFoundAgain(finding: Finding): boolean {
    return isAmong(finding, this.folder.trace.findings);
  }

  /** What the rule had there and may have lacked here. */
  private gapIn(finding: Finding): string | null {
    const { trace } = this.folder;
    if ([...trace.versions.values()].some(({ region, bytes }) => region && !trace.isKept(bytes))) {
      return "It may need values that the bundle does not hold.";
    }
    const isMissed = ({ checks }: Op) =>
      [...checks.values()].every(({ check }) => check.verdict === "unchecked");
    return this.chainOf(finding).some(isMissed) ? "Some ops of its chain did not run here." : null;
  }

  /** The recorded result is sound, so the fault lay in how another device differed from it. */
  private judgeDevices(finding: Finding, op: Op, { lanes }: OpOutcome): Judgement {
    const devices = this.others.map(({ info }) => info.id).filter((id) => isDevice(op, id));
    const checks = devices.flatMap((id) => lanes.get(id)?.check ?? []);
    const ran = checks.filter(({ verdict, raises }) => verdict !== "unchecked" || raises);
    if (ran.length < 2) {
      return cannotTell("It is about two devices, and the op ran on fewer than two of them here.");
    }
    const isSame = ran.every(({ verdict }) => verdict === "identical");
    if (isSame) return no(`On ${listed(devices)}, the op gives the same bits.`);
    return this.isFoundAgain(finding) && ran.some(({ verdict }) => verdict === "identical")
      ? yes(`The op's results on ${listed(devices)} differ here too.`)
      : cannotTell(`The op's results on ${listed(devices)} differ, but not as they did there.`);
  }

  private async judgeRepeats(op: Op, { lanes }: OpOutcome): Promise<Judgement> {
    for (let run = 0; run < FURTHER_RUNS; run++) {
      for (const [id, { results }] of (await this.outcomeOf(op)).lanes) {
        const first = lanes.get(id)?.results;
        if (first && results && !areIdentical(first, results)) {
          return yes(`On ${id}, the op gives different results from the same inputs.`);
        }
      }
    }
    const same = `Each lane gave the same bits in ${FURTHER_RUNS + 1} runs`;
    return cannotTell(`${same}, which says nothing about the order of writes on ${homeOf(op)}.`);
  }
}

/** A snippet's devices are the engine's lanes, and a Python script's are PyTorch's. */
function isDevice(op: Op, lane: string): boolean {
  return lane.startsWith(TORCH_PREFIX) === (op.lane === undefined);
}
