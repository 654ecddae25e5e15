/** The message of an op that was refused: what is wrong, and where its tensors came from. */
import { sameShape } from "../../kernels/layout";
import { formatShape } from "../ops/lowering/views";
import { opTable } from "../ops/table";
import { tensorIds } from "../trace/arguments";
import type { Site } from "../trace/trace";
import type { OpRequest } from "./messages";
import type { LiveTensor, Origins, Placement, Tensors } from "./tensors";

/** A result keeps the origin of each property that it merely took over from an input. */
export function originsOf(
  result: Placement,
  inputs: readonly LiveTensor[],
  { kwargs }: OpRequest,
  site: Site,
): Origins {
  const origin = (property: keyof Origins, isSame: (input: Placement) => boolean) => {
    const source = inputs.find(({ placement }) => isSame(placement));
    return source && !kwargs[property] ? source.origins[property] : site;
  };
  return {
    dtype: origin("dtype", ({ dtype }) => dtype === result.dtype),
    shape: origin("shape", ({ shape }) => sameShape(shape, result.shape)),
    device: origin("device", ({ device }) => device === result.device),
  };
}

function describeTensor({ placement, origins }: LiveTensor, here: Site): string {
  const propertiesByPlace = new Map<string, string[]>();
  for (const [property, { file, line }] of Object.entries(origins)) {
    if (line === null) continue;
    const place = file === here.file ? `line ${line}` : `line ${line} of ${file}`;
    propertiesByPlace.set(place, [...(propertiesByPlace.get(place) ?? []), property]);
  }
  const sources = [...propertiesByPlace].map(([place, properties]) =>
    properties.length === 3 ? `from ${place}` : `${properties.join(" and ")} from ${place}`,
  );
  const { dtype, shape, device } = placement;
  return [`${dtype} ${formatShape(shape)} on ${device}`, ...sources].join(", ");
}

export function describeRefusal(
  problem: string,
  { name, args, kwargs }: OpRequest,
  site: Site,
  tensors: Tensors,
): string {
  const parameters = Object.keys(opTable.get(name)?.definition.args ?? {});
  const positional = args.map(
    (argument, i) => [parameters[i] ?? `argument ${i}`, argument] as const,
  );
  const lines = [...positional, ...Object.entries(kwargs)].flatMap(([parameter, argument]) =>
    tensorIds(argument).map((id, i) => {
      const label = Array.isArray(argument) ? `${parameter}[${i}]` : parameter;
      return `  ${label}: ${describeTensor(tensors.get(id), site)}`;
    }),
  );
  const sentence = problem.endsWith(".") ? problem : `${problem}.`;
  return [`${name}: ${sentence}`, ...lines].join("\n");
}
