import { createRequire } from "node:module";
import path from "node:path";
import { compileFunction } from "node:vm";
import { build } from "esbuild";
import { listFiles } from "../build/output.mjs";
import { root } from "../root.mjs";

const FAMILIES = "engine/ops/aten";

/** One bundle, so that a family's definitions are the very objects that the table holds. */
async function loadEngine() {
  const files = listFiles(path.join(root, FAMILIES))
    .map((file) => file.replaceAll(path.sep, "/"))
    .filter((file) => file.endsWith(".ts") && path.basename(file) !== "index.ts");
  const families = files.map(
    (file) => `"${file.replace(/\.ts$/, "")}": require("./${FAMILIES}/${file}")`,
  );
  const contents = `
    export { dtypes } from "./kernels/dtype";
    export { opTable } from "./engine/ops/table";
    export const families = { ${families.join(", ")} };`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: root },
    bundle: true,
    write: false,
    platform: "node",
    logLevel: "error",
  });
  const module = { exports: {} };
  compileFunction(outputFiles[0].text, ["module", "require"])(
    module,
    createRequire(import.meta.url),
  );
  return module.exports;
}

const code = (text) => `\`${text}\``;

function table(head, rows) {
  const lines = [head, head.map(() => "---"), ...rows];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function dtypeRow([name, { kind, bytes, signed, compute }]) {
  let support = "all";
  if (kind === "float" && bytes === 1) support = "storage and casts";
  if (kind === "int" && !signed && bytes > 1) support = "elementwise and matmul";
  return [code(name), support, "yes", "yes", compute === "float64" ? "no" : "yes"];
}

/** "aten.add_.Tensor" is the overload `Tensor` of the op `add`, in place. */
function opsOf(overloads) {
  const ops = new Map();
  for (const [fullName, { form }] of overloads) {
    const [namespace, op, overload] = fullName.split(".");
    const packet = namespace === "aten" ? op : `${namespace}.${op}`;
    const name = form === "in-place" ? packet.replace(/_$/, "") : packet;
    if (!ops.has(name)) ops.set(name, { functional: [], "in-place": [], out: [] });
    ops.get(name)[form].push(overload);
  }
  return [...ops].sort(([a], [b]) => (a < b ? -1 : 1));
}

function opLine([name, forms]) {
  const inPlace = forms["in-place"];
  const overloads = [...forms.functional, ...forms.out].map(
    (overload) => code(overload) + (inPlace.includes(overload) ? "†" : ""),
  );
  const onlyInPlace = inPlace
    .filter((overload) => !forms.functional.includes(overload))
    .map((overload) => code(`${name}_.${overload}`));
  return `- **${code(name)}**: ${[...overloads, ...onlyInPlace].join(", ")}`;
}

function familiesOf({ families, opTable }) {
  const unplaced = new Map(opTable);
  const placed = Object.entries(families).map(([file, exports]) => {
    const definitions = Object.values(exports).flat();
    const overloads = [...unplaced].filter(([, { definition }]) =>
      definitions.includes(definition),
    );
    for (const [name] of overloads) unplaced.delete(name);
    const title = file[0].toUpperCase() + file.slice(1).replaceAll("-", " ");
    return { title, ops: opsOf(overloads), count: overloads.length };
  });
  // The foreach ops are derived from the others, so no file exports them.
  const foreach = [...unplaced].filter(([name]) => name.startsWith("aten._foreach_"));
  for (const [name] of foreach) unplaced.delete(name);
  placed.push({ title: "Lists of tensors", ops: opsOf(foreach), count: foreach.length });
  if (unplaced.size > 0) {
    throw new Error(`No file in ${FAMILIES} exports ${[...unplaced.keys()].join(", ")}.`);
  }
  return placed.filter(({ count }) => count > 0);
}

export async function opsPage() {
  const engine = await loadEngine();
  const families = familiesOf(engine);
  const dtypeTable = table(
    ["Dtype", "Ops", ...["reference", "cpu", "webgpu"].map(code)],
    Object.entries(engine.dtypes).map(dtypeRow),
  );
  const counts = table(
    ["Family", "Ops", "Overloads"],
    families.map(({ title, ops, count }) => [title, ops.length, count]),
  );
  const sections = families.map(
    ({ title, ops }) => `### ${title}\n\n${ops.map(opLine).join("\n")}`,
  );
  return `# Ops and dtypes

<!-- \`npm run docs\` generates this page from the op table. -->

What the engine's lanes can run again. Any other op in a Python script still runs in PyTorch and is
recorded, and its [verdict](verdicts.md) on these lanes is \`unchecked\`.

## Dtypes

${dtypeTable}

"All" means each op below that PyTorch defines for the dtype. WebGPU has no float64. Complex, sparse
and quantised tensors from Python are recorded and described, and their ops are \`unchecked\`.

## Ops

The engine has ${engine.opTable.size} overloads of ${opsOf(engine.opTable).length} ops, all ATen's but those of \`threefry\`. Each is defined once, for all three lanes.

${counts}

Below, each op is followed by its overloads: \`Tensor\` after \`add\` is \`aten.add.Tensor\`. † marks an
overload that also exists in place, as \`aten.add_.Tensor\` does.

${sections.join("\n\n")}
`;
}
