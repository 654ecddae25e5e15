/** Runs one recorded op on a candidate's tensors, and records what it gives. */
import { denseBytes } from "../../kernels/elements";
import { type Layout, sameShape, type Shape } from "../../kernels/layout";
import type { EngineLanes } from "../lanes/engine-lanes";
import { type Lane, RaisedOnLane } from "../lanes/lane";
import { TORCH_PREFIX } from "../lanes/torch-lane";
import { type Call, Misuse, NotSupported } from "../ops/call";
import type { ViewOp } from "../ops/definition";
import { planOn, type Result } from "../ops/evaluate";
import { viewsOf } from "../ops/plan";
import { opTable } from "../ops/table";
import { alignResults, argumentOf, callOf, scalarOf } from "../replay/recorded";
import { Sampler } from "../replay/sampling";
import { tensorIds } from "../trace/arguments";
import type { Argument, EventOf } from "../trace/events";
import { readTensor } from "../trace/tensor-reader";
import type { Op, Value } from "../trace/trace";
import { isProduct } from "./axes";
import type { CandidateWriter } from "./candidate-writer";
import { layoutLike, slicedArguments, slicedShape } from "./slices";

/** The lane on which a candidate runs an op, or null where there is none. */
export type LaneChoice = (op: Op) => Lane | null;

/** A recorded op, set up to run on the candidate's tensors. */
interface Prepared {
  readonly recorded: Op;
  /** With the candidate's inputs, and the outputs that it is expected to give. */
  readonly op: Op;
  readonly call: Call;
}

function withTensors(argument: Argument, replace: (id: number) => number): Argument {
  if (Array.isArray(argument)) return argument.map((item) => withTensors(item, replace));
  const [id] = tensorIds(argument);
  return id === undefined ? argument : { tensor: replace(id) };
}

/** The engine's lanes compute on the host whatever a tensor's device, so this rule is applied here. */
function mixesDevices({ name, inputs }: Op): boolean {
  const definition = opTable.get(name)?.definition;
  if (definition?.kind !== "computed" || definition.mixesDevices) return false;
  const placed = inputs.filter(({ device, shape }) => device !== "cpu" || shape.length > 0);
  return new Set(placed.map(({ device }) => device)).size > 1;
}

/** Lanes never write to memory, so this rule of PyTorch's is applied here too. */
function writesToExpanded({ name, inputs: [target] }: Op): boolean {
  if (opTable.get(name)?.form !== "in-place") return false;
  return target.shape.some((size, dim) => size > 1 && target.strides[dim] === 0);
}

/** Slices must not make an op do something else: compute on nothing, or broadcast where it did not. */
function requireAlike(recorded: readonly Value[], sliced: readonly Value[]): void {
  const shapes = new Map<string, Shape>();
  recorded.forEach(({ shape }, i) => {
    const isEmptied = sliced[i].shape.includes(0) && !shape.includes(0);
    const ofEquals = shapes.get(String(shape)) ?? sliced[i].shape;
    shapes.set(String(shape), ofEquals);
    if (isEmptied || !sameShape(ofEquals, sliced[i].shape)) {
      throw new NotSupported("op", "The slices of its inputs do not fit together.");
    }
  });
}

export class OpRunner {
  constructor(
    private readonly writer: CandidateWriter,
    private readonly engine: EngineLanes,
    private readonly laneFor: LaneChoice,
  ) {}

  /** Throws, with no op recorded, if it cannot be run. */
  async run(recorded: Op): Promise<void> {
    const definition = opTable.get(recorded.name)?.definition;
    const prepared = this.prepare(recorded);
    if (definition?.kind === "view") return this.view(prepared, definition);
    if (definition?.returns === "uninitialized") return this.allocate(prepared);
    const { lane, results } = await this.compute(prepared);
    const isEngines = !lane.info.id.startsWith(TORCH_PREFIX);
    this.store(prepared, results, isEngines ? lane.info.id : undefined);
  }

  /** Runs an op that raised in the script. Gives the lane's own words, or null if it passes now. */
  async raise(recorded: Op, error: NonNullable<Op["raised"]>): Promise<string | null> {
    const prepared = this.prepare(recorded);
    const refusal = await this.refusalOf(prepared);
    if (refusal === null) return null;
    const op = this.start(prepared);
    this.writer.folder.record({ t: "raised", op, type: error.type, message: error.message });
    return refusal;
  }

  private async refusalOf(prepared: Prepared): Promise<string | null> {
    if (mixesDevices(prepared.op)) return "its tensors are on different devices";
    if (writesToExpanded(prepared.op)) return "its target's elements share memory";
    try {
      await this.compute(prepared);
      return null;
    } catch (error) {
      if (error instanceof Misuse || error instanceof RaisedOnLane) return error.message;
      throw error;
    }
  }

  private prepare(recorded: Op): Prepared {
    const { folder, slices } = this.writer;
    const inputs = recorded.inputs.map((input) => this.writer.input(input));
    if (!isProduct(recorded)) requireAlike(recorded.inputs, inputs);
    const inputFor = (id: number) => inputs[recorded.inputs.findIndex((one) => one.id === id)];
    const replace = (argument: Argument) => withTensors(argument, (id) => inputFor(id).id);
    const keywords = Object.entries(recorded.kwargs).map(([key, given]) => [key, replace(given)]);
    const expected = new Map(
      recorded.results.map((value) => [value, { ...value, shape: slicedShape(value, slices) }]),
    );
    const op: Op = {
      ...recorded,
      args: slicedArguments(recorded, slices).map(replace),
      kwargs: Object.fromEntries(keywords),
      inputs,
      outputs: recorded.outputs.map((output) => output && (expected.get(output) as Value)),
      results: recorded.results.map((result) => expected.get(result) as Value),
      writes: recorded.writes.map(({ before, after }) => ({
        before: inputFor(before.id),
        after: expected.get(after) as Value,
      })),
    };
    // A read of unwritten memory may be the very fault, so it must not stop the op.
    const call = callOf(folder.trace, op, (value) => ({
      ...argumentOf(value, folder.regionBytes),
      read: ({ dtype, shape, strides, offset }) =>
        readTensor({ ...value, dtype, shape, strides, offset }, folder.regionBytes, "zero"),
    }));
    return { recorded, op, call };
  }

  private async compute({ recorded, call }: Prepared): Promise<{ lane: Lane; results: Result[] }> {
    const lane = this.laneFor(recorded);
    if (!lane) throw new NotSupported("op", "No lane here runs it.");
    // A kernel cannot be interrupted, so one that would outlast any time limit is not started.
    const isEngines = !lane.info.id.startsWith(TORCH_PREFIX);
    const work = isEngines ? await planOn(this.engine.cpu.backend, call, {}) : (call.op as Op);
    if (!new Sampler().affords(work)) throw new NotSupported("op", "It is too large to run again.");
    return { lane, results: await lane.run(call) };
  }

  private start({ recorded, op: { args, kwargs } }: Prepared): number {
    const keywords = Object.keys(kwargs).length > 0 ? { kwargs } : {};
    return this.writer.start(recorded, { args: [...args], ...keywords });
  }

  /** `results` has one value for each of the recorded op's. */
  private finish(
    { recorded, op }: Prepared,
    results: readonly Value[],
    more: Pick<EventOf<"done">, "op" | "scalar" | "lane">,
  ): void {
    const idFor = (value: Value) => results[recorded.results.indexOf(value)].id;
    const outputs = recorded.outputs.map((output) => output && idFor(output));
    const writes = recorded.writes.map(({ after }, i): [number, number] => [
      op.writes[i].before.id,
      idFor(after),
    ]);
    this.writer.folder.record({
      t: "done",
      ...more,
      outputs,
      ...(writes.length > 0 && { writes }),
    });
  }

  private view(prepared: Prepared, definition: ViewOp): void {
    const { inputs, results } = prepared.recorded;
    const { views } = viewsOf(definition, prepared.call);
    if (views.length !== results.length) throw new Misuse("it gives another number of views");
    for (const view of views) this.writer.requireWithin(inputs[0], view);
    const op = this.start(prepared);
    const made = views.map((view, i) => this.writer.view(inputs[0], results[i], view));
    this.finish(prepared, made, { op });
  }

  private allocate(prepared: Prepared): void {
    const op = this.start(prepared);
    const made = prepared.recorded.results.map((result, slot) => {
      const layout = layoutLike(result, prepared.op.results[slot].shape);
      return this.writer.allocate(result, layout, op, null);
    });
    this.finish(prepared, made, { op });
  }

  private store(prepared: Prepared, computed: readonly Result[], lane: string | undefined): void {
    const { recorded } = prepared;
    const aligned = alignResults(prepared.op, computed);
    if (aligned.length > 0 && !aligned[0]) throw new NotSupported("op", "It gives no result here.");
    if (recorded.scalar !== undefined) {
      const scalar = scalarOf(aligned[0] as Result);
      return this.finish(prepared, [], { op: this.start(prepared), scalar, lane });
    }
    if (aligned.some((result, slot) => result && result.dtype !== recorded.results[slot].dtype)) {
      throw new NotSupported("op", "It gives another dtype here.");
    }
    if (recorded.results.some(({ version }) => !version)) {
      throw new NotSupported("dtype", "It gives a tensor with no plain storage.");
    }
    const op = this.start(prepared);
    const made = aligned.map((result, slot) => this.keep(prepared, slot, result, op));
    this.finish(prepared, made, { op, lane });
  }

  /** A result that only one vendor's kernel gives, such as scratch space, is left unwritten. */
  private keep(prepared: Prepared, slot: number, result: Result | null, op: number): Value {
    const { recorded } = prepared;
    const value = recorded.results[slot];
    const shape = result?.tensor.shape ?? prepared.op.results[slot].shape;
    const bytes = result && denseBytes(result.tensor);
    const write = recorded.writes.findIndex(({ after }) => after === value);
    const target: Layout | undefined = prepared.op.writes[write]?.before;
    if (bytes && target && sameShape(target.shape, shape)) {
      return this.writer.overwrite(recorded.writes[write].before, value, op, bytes);
    }
    return this.writer.allocate(value, layoutLike(value, shape), op, bytes);
  }
}
