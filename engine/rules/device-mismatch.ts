/** A call whose tensors are on different devices, or that needs its tensor on another. */
import type { Op, Site, Trace } from "../trace/trace";
import type { Rule, Suspicion } from "./analysis";
import {
  type Failure,
  failureIn,
  type Operand,
  placedOperands,
  WANTS_HOST,
  WANTS_OTHER_GENERATOR,
} from "./errors/failure";
import {
  convertsModule,
  droppedConversion,
  type History,
  historyOf,
  makesLayer,
} from "./errors/origins";
import {
  attributeName,
  callText,
  capitalised,
  failureLinks,
  historyLinks,
  makerText,
  operandsText,
  quoted,
  standingAt,
  userName,
} from "./errors/phrases";
import { shortName } from "./evidence/dataflow";

import { linkAt } from "./evidence/wording";

interface Cause {
  readonly place: { site: Site; op: Op | null };
  readonly reason: string;
  readonly fix: string;
}

function at(op: Op): Cause["place"] {
  return { site: op.site, op };
}

/** The line of the failing call's stack that is in the same function call as `other`. */
function lineBeside({ site, op }: Failure, other: Site): Cause["place"] {
  const caller = site.callers?.at(-1 - (other.callers?.length ?? 0));
  return caller ? { site: { ...site, ...caller }, op } : { site, op };
}

function causeOf(
  trace: Trace,
  failure: Failure,
  odd: Operand,
  history: History,
  wanted: string,
): Cause {
  const { device } = odd.value;
  const move = `.to("${wanted}")`;
  const name = userName(trace, odd.value, failure.site) ?? "";
  const moveIt = `Move it first: \`${name}${move}\`.`;
  if (history.length === 0) return { place: failure, reason: "", fix: moveIt };
  const dropped = droppedConversion(trace, history, (moved) => moved.device === wanted);
  if (dropped) {
    const reason = `the move to ${wanted} returns a new tensor, which is dropped`;
    const fix = `Assign the result of \`${move}\`: only a module moves in place.`;
    return { place: at(dropped), reason, fix };
  }
  const [{ op: origin, result }] = history;
  const attribute = attributeName(trace, result);
  if (attribute) {
    const reason = `\`${attribute}\` is a plain attribute, which the module's \`to\` does not move`;
    return {
      place: at(origin),
      reason,
      fix: "Register it with `register_buffer`, or as an `nn.Parameter`.",
    };
  }
  const lateMove = trace.ops.find(
    (op) =>
      convertsModule(op) &&
      op.results[0]?.device === wanted &&
      op.inputs[0].version?.storage === result.version?.storage,
  );
  if (lateMove) {
    const reason = `the model moves to ${wanted} here, but a tensor that came from it earlier stays on ${device}`;
    const fix =
      "Move the model first, and make its optimiser and other derived tensors afterwards.";
    return { place: at(lateMove), reason, fix };
  }
  if (makesLayer(trace, origin)) {
    const fix = `Call \`${move}\` on the model once it has this layer. That misses layers in a plain list or dict: use \`nn.ModuleList\`.`;
    return { place: at(origin), reason: `this layer is made on ${device} and never moved`, fix };
  }
  // A loader's batches belong on the host, and each has to be moved where it is used.
  const batch = history.findLast(({ op }) =>
    op.scope?.library?.file.startsWith("torch/utils/data/"),
  );
  if (batch) {
    const reason = `the loader's batch is on ${device}, and is not moved`;
    return { place: lineBeside(failure, batch.op.site), reason, fix: moveIt };
  }
  const isMovedElsewhere = history.some(({ result: { readers } }) =>
    readers.some((op) => shortName(op) === "to_copy" && op.results[0]?.device === wanted),
  );
  if (isMovedElsewhere) {
    const reason = `the script has a copy on ${wanted}, but passes the tensor on ${device}`;
    return { place: lineBeside(failure, history[0].op.site), reason, fix: moveIt };
  }
  const reason = `${makerText(trace, origin)} puts the tensor on ${device}`;
  return {
    place: at(origin),
    reason,
    fix: `Make it on ${wanted}, or move it: \`${name}${move}\`.`,
  };
}

function findingOf(trace: Trace, failure: Failure, cause: Cause, history: History): Suspicion {
  const { place, reason, fix } = cause;
  const operands = operandsText(trace, failure, ({ device }) => `on ${device}`);
  const call = callText(failure, place.site);
  const origin = history.at(0);
  const made = origin ? `${makerText(trace, origin.op)} puts it on ${origin.result.device}` : "";
  const isInChain = place.op === origin?.op || place.site === failure.site;
  return {
    rule: "device-mismatch",
    severity: "error",
    ...standingAt(place),
    message:
      `Wrong device. ${call} raises ${quoted(failure)}${operands && `: ${operands}`}.` +
      (reason && ` ${capitalised(reason)}.`),
    fix,
    chain: [
      ...historyLinks(trace, failure, history, made),
      ...(isInChain ? [] : [linkAt(place.site, reason, place.op ?? undefined)]),
      ...failureLinks(trace, failure),
    ],
    spoils: failure.op ? [failure.op] : [],
  };
}

function explain(trace: Trace, failure: Failure): Suspicion {
  if (WANTS_OTHER_GENERATOR.test(failure.message)) {
    const fix = "Make the generator on the device that it draws for: `torch.Generator(device)`.";
    return findingOf(trace, failure, { place: failure, reason: "", fix }, []);
  }
  const placed = placedOperands(failure);
  const away = placed.filter(({ value }) => value.device !== "cpu");
  if (WANTS_HOST.test(failure.message)) {
    const odd = away.findLast(({ value }) => value.shape.length === 1) ?? away.at(0);
    const name = (odd && userName(trace, odd.value, failure.site)) ?? "";
    const fix = `Copy it to the host first: \`${name}.detach().cpu()\`.`;
    const history = odd ? historyOf(trace, odd.value, "device") : [];
    return findingOf(trace, failure, { place: failure, reason: "", fix }, history);
  }
  const wanted = away[0].value.device;
  const [odd] = placed.filter(({ value }) => value.device !== wanted);
  const history = historyOf(trace, odd.value, "device");
  return findingOf(trace, failure, causeOf(trace, failure, odd, history, wanted), history);
}

export const deviceMismatch: Rule = async ({ trace }) => {
  const failure = failureIn(trace, "device");
  return failure ? [explain(trace, failure)] : [];
};
