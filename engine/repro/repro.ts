/** Writes `repro.py` and `repro.ts`, which show a run's first finding without the user's script. */
import type { EngineLanes } from "../lanes/engine-lanes";
import { type Finding, type RuleName, ruleNames } from "../protocol";
import { Analysis } from "../rules/analysis";
import { layOut } from "../tensor-files/safetensors";
import type { Trace } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { embedded, INPUTS_FILE, isBlank } from "./code-text";
import {
  broadcastPlan,
  deviceDivergencePlan,
  layoutPlan,
  nondeterminismPlan,
  pathDivergencePlan,
} from "./comparing-plans";
import { dtypeMismatchPlan, failurePlan, promotedFailurePlan } from "./error-plans";
import { InputReader } from "./input-reader";
import {
  intOverflowPlan,
  invalidCastPlan,
  lostDigitsPlan,
  overflowPlan,
  remainderSignPlan,
  specialValuePlan,
  underflowPlan,
} from "./numeric-plans";
import { inputsOf, type Plan, type Subject } from "./plan";
import { CannotShow } from "./program";
import { pythonRefusal, pythonScript } from "./python-script";
import { Slicer } from "./slicer";
import { typescriptRefusal, typescriptScript } from "./typescript-script";

export interface Repro {
  files: { name: string; bytes: Uint8Array }[];
  /** Sentences on what the scripts cannot do. */
  notes: string[];
}

/** How a rule's findings are shown, or why they cannot be. */
const planners: Record<RuleName, string | ((subject: Subject) => Plan | Promise<Plan>)> = {
  overflow: overflowPlan,
  underflow: underflowPlan,
  "nan-origin": specialValuePlan,
  "precision-loss": lostDigitsPlan,
  "silent-promotion": (subject) =>
    subject.finding.element ? lostDigitsPlan(subject) : promotedFailurePlan(subject),
  "silent-broadcast": broadcastPlan,
  "int-overflow": intOverflowPlan,
  "invalid-cast": invalidCastPlan,
  "remainder-sign": remainderSignPlan,
  "dtype-mismatch": dtypeMismatchPlan,
  "device-mismatch": failurePlan,
  "shape-mismatch": failurePlan,
  "device-divergence": deviceDivergencePlan,
  "path-divergence": pathDivergencePlan,
  "layout-dependent": layoutPlan,
  nondeterminism: nondeterminismPlan,
  uninitialized: "it depends on what the heap held",
  "memory-growth": "it is about what the script keeps alive",
  crash: "it is about how the script ended",
  "rng-not-restored": "it is about how the script handles its generators",
  "rng-reused": "it is about how the script handles its generators",
  "rng-device-streams": "it is about how the script handles its generators",
};

export function snippetName({ start }: Trace): string {
  return start.language === "python" ? "snippet.py" : "snippet.ts";
}

/** What `repro.py` cannot show, `repro.ts` cannot either. */
export function isRefused(script: string, notes: Repro["notes"]): boolean {
  return notes.some((note) =>
    [script, "repro.py"].some((name) => note.startsWith(`${name} cannot`)),
  );
}

async function planFor(subject: Subject, reader: InputReader): Promise<Plan> {
  const rule = ruleNames.find((name) => name === subject.finding.rule);
  const planner = rule ? planners[rule] : "this version does not know its rule";
  if (typeof planner === "string") throw new CannotShow(planner);
  const plan = await planner(subject);
  if (reader.whyMissing && !plan.needsNoValues) throw new CannotShow(reader.whyMissing);
  return plan;
}

function inputsFile(plan: Plan): Repro["files"] {
  const inputs = inputsOf(plan);
  const literals = embedded(inputs);
  const stored = inputs.flatMap((input) => {
    const { bytes } = input;
    if (!bytes || literals.has(input) || isBlank(input)) return [];
    return { ...input, bytes, length: bytes.length };
  });
  if (stored.length === 0) return [];
  const { header, tensors } = layOut(stored);
  return [
    { name: INPUTS_FILE, bytes: Buffer.concat([header, ...tensors.map(({ bytes }) => bytes)]) },
  ];
}

/** Rethrows any other error. */
function reasonIn(error: unknown): string {
  if (error instanceof CannotShow) return error.message;
  throw error;
}

function aboutText({ rule, message, fix }: Finding, withValues: boolean): string[] {
  // A finding's message quotes elements.
  return withValues ? [`${rule}: ${message}`, `Fix: ${fix}`] : [`The finding: ${rule}.`];
}

/** For the run's first finding. `maxBytes` limits the inputs. */
export async function writeRepro(
  folder: TraceFolder,
  lanes: EngineLanes,
  options: { values: boolean; maxBytes: number },
): Promise<Repro> {
  const { trace } = folder;
  const finding = trace.findings.at(0);
  const about = finding ? aboutText(finding, options.values) : [];
  const refusal = (script: string, why: string) =>
    `${script} cannot show ${finding ? "this finding" : "a fault"}: ${why}. See ${snippetName(trace)}.`;
  const scripts = (python: string, typescript: string) => [
    { name: "repro.py", bytes: Buffer.from(python) },
    { name: "repro.ts", bytes: Buffer.from(typescript) },
  ];

  let plan: Plan;
  try {
    if (!finding) throw new CannotShow("the run has no finding");
    const reader = new InputReader(folder, options);
    const analysis = new Analysis(folder, lanes);
    plan = await planFor({ finding, analysis, slicer: new Slicer(trace, reader) }, reader);
  } catch (error) {
    const [python, typescript] = ["repro.py", "repro.ts"].map((name) =>
      refusal(name, reasonIn(error)),
    );
    const files = scripts(pythonRefusal(about, python), typescriptRefusal(about, typescript));
    return { files, notes: [python] };
  }

  const notes: string[] = [];
  let typescript: string;
  try {
    if (
      trace.start.language === "python" &&
      plan.needsDevice &&
      finding.rule !== "device-mismatch"
    ) {
      throw new CannotShow("the fault is in one of PyTorch's own kernels");
    }
    typescript = typescriptScript(about, plan);
  } catch (error) {
    notes.push(refusal("repro.ts", reasonIn(error)));
    typescript = typescriptRefusal(about, notes[0]);
  }
  return { files: [...scripts(pythonScript(about, plan), typescript), ...inputsFile(plan)], notes };
}
