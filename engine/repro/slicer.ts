/** Turns some of a trace's ops into a program. What they read and do not compute is an input. */
import { type Dtype, dtypes, isDtype } from "../../kernels/dtype";
import { elementCount, isContiguous, span } from "../../kernels/layout";
import { opTable } from "../ops/table";
import { isView } from "../rules/evidence/dataflow";
import type { Argument } from "../trace/events";
import { layoutKey } from "../trace/storages";
import type { Op, Trace, Value, Version } from "../trace/trace";
import type { InputReader } from "./input-reader";
import { Names } from "./names";
import {
  CannotShow,
  functionName,
  type Input,
  isDevice,
  type Program,
  type Step,
  type Term,
  type Variable,
  variablesIn,
  variablesReadBy,
} from "./program";
import { isStep } from "./runnable";

const SHORTEST_SERIES = 4;
const AS_STRIDED = "aten.as_strided.default";

type PlainValue = Value & { dtype: Dtype; version: Version };

/** A storage as the program has it so far. */
interface Held {
  version: Version;
  readonly first: PlainValue;
  readonly isLoaded: boolean;
  readonly views: Map<string, { value: Value; variable: Variable }>;
  isWritten: boolean;
  /** The step and argument of each use. Tensors that one role uses once each make a series. */
  readonly uses: { role: string; order: number; value: Value; term: { variable: Variable } }[];
}

function plain(value: Value): PlainValue {
  if (value.version && isDtype(value.dtype) && isDevice(value.device)) return value as PlainValue;
  throw new CannotShow(`a script cannot rebuild ${value.kind ?? value.dtype} tensors`);
}

function contentsOf(version: Version): Version {
  let link = version;
  while (link.parent && (link.resaved || !link.region)) link = link.parent;
  return link;
}

function asStrided(base: Variable, view: Value, offset: number, target: Variable): Step {
  const args = [{ variable: base }, [...view.shape], [...view.strides], offset];
  return { name: AS_STRIDED, args, kwargs: {}, targets: [target] };
}

class Slice {
  readonly steps: Step[] = [];
  readonly loaded: Held[] = [];
  /** Where each computed variable comes from. Turns of a loop share a role. */
  readonly origins = new Map<Variable, { role: string; value: Value }>();
  readonly indices = new Set<Variable>();
  private readonly held = new Map<number, Held>();

  constructor(private readonly trace: Trace) {}

  add(op: Op): void {
    const role = `${op.site.id} ${op.name}`;
    const parameters = Object.keys(opTable.get(op.name)?.definition.args ?? {});
    const args = op.args.map((given, position) => this.term(given, `${role} ${position}`));
    const kwargs = Object.fromEntries(
      Object.entries(op.kwargs).map(([key, given]) => [key, this.term(given, `${role} ${key}`)]),
    );
    for (const variable of variablesIn(args.filter((_, i) => parameters[i]?.startsWith("ind")))) {
      this.indices.add(variable);
    }
    // A snippet's default dtypes are not PyTorch's.
    if (op.inputs.length === 0 && op.results.length === 1) kwargs.dtype ??= op.results[0].dtype;
    for (const { before, after } of op.writes) {
      const held = this.held.get(plain(before).version.storage);
      if (held) Object.assign(held, { isWritten: true, version: plain(after).version });
    }
    const targets = op.outputs.map((output, position) => {
      if (!output || op.writes.some(({ after }) => after === output)) return null;
      return this.define(plain(output), `${role} ${position}`);
    });
    this.steps.push({ name: op.name, args, kwargs, targets });
  }

  use(given: Value, role: string): { variable: Variable } {
    const value = plain(given);
    let held = this.held.get(value.version.storage);
    const isCurrent = held && contentsOf(held.version) === contentsOf(value.version);
    if (!held || !isCurrent || (held.isLoaded && held.first.dtype !== value.dtype)) {
      held = this.hold(value, true);
      this.loaded.push(held);
    }
    const term = { variable: this.viewOf(held, value) };
    held.uses.push({ role, order: this.steps.length, value, term });
    return term;
  }

  private hold(first: PlainValue, isLoaded: boolean): Held {
    const { version } = first;
    const held = { version, first, isLoaded, views: new Map(), isWritten: false, uses: [] };
    this.held.set(version.storage, held);
    return held;
  }

  private define(value: PlainValue, role: string): Variable {
    const variable = { name: "" };
    const known = this.held.get(value.version.storage);
    const held = known && !known.isLoaded ? known : this.hold(value, false);
    held.version = value.version;
    held.views.set(layoutKey(value), { value, variable });
    this.origins.set(variable, { role, value });
    return variable;
  }

  private viewOf(held: Held, value: Value): Variable {
    const known = held.views.get(layoutKey(value));
    if (known) return known.variable;
    const variable = { name: "" };
    if (!held.isLoaded) {
      this.steps.push(this.viewStep(held, value, variable));
      const { site, name } = value.producer ?? {};
      this.origins.set(variable, { role: `${site?.id} ${name}`, value });
    }
    held.views.set(layoutKey(value), { value, variable });
    return variable;
  }

  /** The script's own view op suits a result with any strides, which differ between devices. */
  private viewStep(held: Held, value: Value, target: Variable): Step {
    const op = value.producer;
    const isSimple = op && op.inputs.length === 1 && op.outputs.length === 1;
    if (isSimple && isView(op) && isStep(op) && !/_\.|split|unbind/.test(op.name)) {
      const [base] = op.inputs;
      const isOlder = !base.producer || base.producer.index < op.index;
      if (isOlder && base.version?.storage === held.version.storage) {
        const rest = op.args.slice(1).map((given) => this.term(given, ""));
        const args = [{ variable: this.viewOf(held, base) }, ...rest];
        return { name: op.name, args, kwargs: {}, targets: [target] };
      }
    }
    if (value.dtype !== held.first.dtype) throw new CannotShow("it reads a storage as two dtypes");
    return asStrided(this.viewOf(held, held.first), value, value.offset, target);
  }

  private term(given: Argument, role: string): Term {
    if (Array.isArray(given)) return given.map((item, i) => this.term(item, `${role} ${i}`));
    if (typeof given !== "object" || given === null) return given;
    if ("other" in given) throw new CannotShow("the trace does not hold one of an op's arguments");
    return "tensor" in given ? this.use(this.trace.value(given.tensor), role) : given;
  }
}

/** The programs of one slicer share their names and inputs. */
export class Slicer {
  private readonly names = new Names();
  private readonly inputs = new Map<string, Input>();

  constructor(
    private readonly trace: Trace,
    private readonly reader: InputReader,
  ) {}

  program(ops: readonly Op[], wanted: readonly Value[]): Program {
    const slice = new Slice(this.trace);
    for (const op of ops.toSorted((a, b) => a.index - b.index)) slice.add(op);
    const resultTerms = wanted.map((value) => slice.use(value, "result"));
    const series = this.seriesIn(slice);
    const readsStorage = ops.some(({ name }) => name === AS_STRIDED);
    const layouts: Step[] = [];
    const singles = slice.loaded
      .filter(({ uses }) => uses.some(({ term }) => !term.variable.isSeries))
      .map((held) => this.inputFor(held, slice, layouts, readsStorage));
    const results = resultTerms.map(({ variable }) => variable);
    this.nameComputed(slice, results);
    return {
      inputs: [...new Set([...singles, ...series])],
      steps: [...layouts, ...slice.steps],
      results,
      settings: ops.toSorted((a, b) => a.index - b.index).at(-1)?.settings ?? this.trace.settings,
    };
  }

  private hintFor(value: Value): string {
    const { producer } = value;
    const isComputed = producer && !isView(producer) && isStep(producer);
    return this.trace.storages.nameOf(value) ?? (isComputed ? functionName(producer) : "x");
  }

  /** Stacks what a loop reads turn by turn, so that the loop can be written as one. */
  private seriesIn({ loaded, indices }: Slice): Input[] {
    const uses = loaded.filter(({ isWritten }) => !isWritten).flatMap((held) => held.uses);
    const byRole = new Map<string, Held["uses"]>();
    for (const use of uses) {
      const key = `${use.role} ${use.value.dtype} ${use.value.shape} ${use.value.device}`;
      const known = byRole.get(key);
      if (known) known.push(use);
      else byRole.set(key, [use]);
    }
    return [...byRole.values()].flatMap((turns) => {
      const values = turns.map(({ value }) => value);
      const isSeries = values.length >= SHORTEST_SERIES && new Set(values).size === values.length;
      if (!isSeries || !values.every(isContiguous)) return [];
      // Turns are listed by storage, and a loop takes them in the order in which it ran.
      const inOrder = turns.toSorted((a, b) => a.order - b.order);
      const { dtype, shape, device } = plain(values[0]);
      const input: Input = {
        name: this.names.fresh("terms"),
        isSeries: true,
        dtype,
        shape: [values.length, ...shape],
        device,
        bytes: this.reader.read(inOrder.map(({ value }) => value)),
        isWritten: false,
        isIndex: indices.has(turns[0].term.variable),
      };
      for (const { term } of turns) term.variable = input;
      return [input];
    });
  }

  private inputFor(held: Held, slice: Slice, layouts: Step[], readsStorage: boolean): Input {
    const { first } = held;
    const used = new Set(held.uses.map(({ term }) => term.variable));
    const views = [...held.views.values()].filter(({ variable }) => used.has(variable));
    const isAlone = views.length === 1 && isContiguous(views[0].value) && !readsStorage;
    const whole = isAlone
      ? { ...views[0].value, version: first.version }
      : this.storageUnder(first, views, readsStorage);

    const key = `${first.version.id} ${layoutKey(whole)}`;
    const hint = this.hintFor(views[0].value);
    const input = this.inputs.get(key) ?? {
      name: this.names.fresh(isAlone ? hint : `${hint}_storage`),
      dtype: first.dtype,
      shape: whole.shape,
      device: first.device,
      bytes: this.reader.read([whole]),
      isWritten: false,
      isIndex: false,
    };
    this.inputs.set(key, input);
    input.isWritten ||= held.isWritten;
    input.isIndex ||= views.some(({ variable }) => slice.indices.has(variable));
    for (const { value, variable } of views) {
      variable.name = isAlone ? input.name : this.names.fresh(this.hintFor(value));
      if (isAlone) continue;
      const offset = Math.max(value.offset - whole.offset, 0);
      layouts.push({ ...asStrided(input, value, offset, variable), laysOutInput: true });
    }
    return input;
  }

  /** The run of the storage that the views lie in, as one flat tensor. */
  private storageUnder(first: PlainValue, views: { value: Value }[], isWhole: boolean): Value {
    const spans = views
      .filter(({ value }) => elementCount(value.shape) > 0)
      .map(({ value }) => span(value));
    const size = this.trace.storages.byId.get(first.version.storage)?.bytes ?? 0;
    const least = isWhole ? Math.floor(size / dtypes[first.dtype].bytes) : 0;
    const end = spans.reduce((most, each) => Math.max(most, each.end), least);
    const start = spans.reduce((lowest, each) => Math.min(lowest, each.start), isWhole ? 0 : end);
    return { ...first, shape: [end - start], strides: [1], offset: start };
  }

  /** A loop's turns get the same names, where the earlier turn's value is no longer needed. */
  private nameComputed({ steps, origins }: Slice, results: readonly Variable[]): void {
    const lastUses = new Map<Variable, number>();
    for (const [position, step] of steps.entries()) {
      for (const variable of variablesReadBy(step)) lastUses.set(variable, position);
    }
    for (const result of results) lastUses.set(result, Infinity);
    const byRole = new Map<string, Variable[]>();
    for (const [position, { targets }] of steps.entries()) {
      for (const target of targets) {
        const origin = target && origins.get(target);
        if (!target || !origin) continue;
        const holders = byRole.get(origin.role) ?? [];
        const free = holders.find((holder) => (lastUses.get(holder) ?? 0) <= position);
        target.name = free?.name ?? this.names.fresh(this.hintFor(origin.value));
        byRole.set(origin.role, [...holders.filter((holder) => holder !== free), target]);
      }
    }
  }
}
