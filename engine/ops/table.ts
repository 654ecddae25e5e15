import { definitions } from "./aten";
import type { OpDefinition } from "./definition";
import { foreachOps } from "./foreach";

export interface Overload {
  definition: OpDefinition;
  form: "functional" | "in-place" | "out";
}

function overloadsOf(definition: OpDefinition): [string, Overload][] {
  const functional = [definition.name, ...(definition.aliases ?? [])];
  // ATen calls the functional form of normal_ normal_functional, because normal is another op.
  const underscored = functional.map((name) => name.replace(/(_functional)?\.(?=\w+$)/, "_."));
  const inPlace = definition.inPlace === true ? underscored : definition.inPlace || [];
  const namesByForm: [Overload["form"], readonly string[]][] = [
    ["functional", functional],
    ["in-place", inPlace],
    ["out", definition.kind === "computed" ? (definition.out ?? []) : []],
  ];
  return namesByForm.flatMap(([form, names]) =>
    names.map((name): [string, Overload] => [name, { definition, form }]),
  );
}

function buildTable(): Map<string, Overload> {
  const table = new Map<string, Overload>();
  for (const [name, overload] of [...definitions, ...foreachOps(definitions)].flatMap(
    overloadsOf,
  )) {
    if (table.has(name)) throw new Error(`${name} is defined twice.`);
    table.set(name, overload);
  }
  return table;
}

/** Every overload that the engine has, by its ATen name. */
export const opTable: ReadonlyMap<string, Overload> = buildTable();
