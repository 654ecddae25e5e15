/** From a call to a graph of primitives. Misuse throws here, before any kernel runs. */
import type { Dtype } from "../../kernels/dtype";
import { type Layout, sameShape } from "../../kernels/layout";
import type { View } from "../../kernels/primitives";
import {
  type Call,
  isTensorArgument,
  Misuse,
  NotSupported,
  type TensorArgument,
  tensorsIn,
} from "./call";
import type { ComputedOp, Lowered, ViewOp } from "./definition";
import { type Builder, type LoweringContext, primitives } from "./lowering/builder";
import type { FloatCompute } from "./lowering/casts";
import { formatShape } from "./lowering/views";
import { bindArguments } from "./parameters";
import { canCast } from "./promotion";
import { opTable, type Overload } from "./table";
import { engineDtype, tensorOf } from "./tensor";

export interface PlannedResult {
  value: View;
  dtype: Dtype;
  /** Its place among what the op returns, or null if it is only written to an argument. */
  position: number | null;
  /** The argument that it is written to. An `out=` argument may have to be resized. */
  target: TensorArgument | null;
}

export interface Plan {
  results: PlannedResult[];
  requirements: { condition: View; message: string }[];
}

export interface PlanOptions extends Pick<LoweringContext, "measure" | "generator"> {
  /** The reference computes every float in float64. */
  precise: boolean;
}

export function overloadOf(name: string): Overload {
  const overload = opTable.get(name);
  if (!overload) throw new NotSupported("op", `The engine has no ${name}.`);
  return overload;
}

/** What a view op returns: layouts over the storage of `base`. */
export function viewsOf(
  definition: ViewOp,
  call: Call,
): { base: TensorArgument; views: (Layout & { dtype: string })[] } {
  const args = bindArguments(definition.args, call);
  const [base] = tensorsIn([...call.args]);
  const own = { shape: base.shape, strides: base.strides, offset: base.offset };
  const layouts = [definition.layout(own, args)].flat();
  return { base, views: layouts.map((layout) => ({ dtype: base.dtype, ...layout })) };
}

function planView(definition: ViewOp, call: Call): Plan {
  const { base, views } = viewsOf(definition, call);
  const results = views.map((view, position) => {
    const value = tensorOf(base, view);
    return { value, dtype: value.dtype, position, target: null };
  });
  return { results, requirements: [] };
}

function floatComputeOf(call: Call, resultDtypes: readonly Dtype[]): FloatCompute {
  const inputs = tensorsIn([...call.args, ...Object.values(call.kwargs)]);
  const involved = [...resultDtypes, ...inputs.map((input) => input.dtype)];
  return involved.includes("float64") ? "float64" : "float32";
}

function targetsOf({ definition, form }: Overload, call: Call): TensorArgument[] {
  if (form === "functional") return [];
  if (form === "in-place") return tensorsIn(call.args[0]);
  return Object.entries(call.kwargs)
    .filter(([name]) => !(name in definition.args))
    .map(([, argument]) => argument)
    .filter(isTensorArgument);
}

function checkWritable(target: TensorArgument, { value, dtype }: PlannedResult, inPlace: boolean) {
  if (!canCast(dtype, engineDtype(target.dtype))) {
    throw new Misuse(
      `the result is ${dtype}, which cannot be stored in a tensor of ${target.dtype}: cast that ` +
        `tensor first, or use the form that returns a new one`,
    );
  }
  if (inPlace && !sameShape(value.shape, target.shape)) {
    throw new Misuse(
      `the result has the shape ${formatShape(value.shape)}, which does not fit in place into ` +
        `${formatShape(target.shape)}: use the form that returns a new tensor`,
    );
  }
}

function normalise(lowered: Lowered): Extract<Lowered, { writes: unknown }> {
  return "writes" in lowered ? lowered : { outputs: lowered, writes: [] };
}

function planComputed(
  definition: ComputedOp,
  overload: Overload,
  call: Call,
  options: PlanOptions,
): Plan {
  const args = bindArguments(definition.args, call);
  const targets = targetsOf(overload, call);
  if (definition.outSetsDtype && overload.form === "out" && !args.dtype) {
    Object.assign(args, { dtype: engineDtype(targets[0].dtype) });
  }
  const resultDtypes = [definition.dtype(args, call)].flat();
  const requirements: Plan["requirements"] = [];
  const context: LoweringContext = {
    dtype: resultDtypes[0],
    defaultFloat: call.defaultFloat,
    require: (condition, message) => requirements.push({ condition, message }),
    measure: options.measure,
    generator: options.generator,
  };
  const float = options.precise ? "float64" : floatComputeOf(call, resultDtypes);
  const p: Builder = Object.assign(Object.create(primitives[float]) as Builder, context);
  const { outputs, writes } = normalise(definition.lower(args, p));

  const results = [outputs].flat().flatMap((value, position): PlannedResult[] => {
    if (!value) return [];
    const dtype = resultDtypes[position] ?? resultDtypes[0];
    const target = targets.at(position) ?? null;
    const result = { value, dtype, position, target };
    if (!target) return [result];
    checkWritable(target, result, overload.form === "in-place");
    const stored = engineDtype(target.dtype);
    return [
      { ...result, dtype: stored, value: stored === dtype ? value : p.promote(value, dtype) },
    ];
  });
  for (const { target, value } of writes) {
    results.push({ value, dtype: target.dtype, position: null, target: target.argument });
  }
  return { results, requirements };
}

export function planCall(call: Call, options: PlanOptions): Plan {
  const overload = overloadOf(call.name);
  const { definition } = overload;
  if (definition.kind === "view") return planView(definition, call);
  return planComputed(definition, overload, call, options);
}
