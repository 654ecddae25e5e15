import fs from "node:fs";
import { test } from "vitest";
import { expectHints } from "../support/hints";
import { IMPORT, snippetRecorder } from "../support/snippet";

const { scratch, recordFile } = snippetRecorder();

const SNIPPET = `${IMPORT}
const x = torch.ones([6, 4]); // hint: x float32[6, 4] cpu
const h = x.to("gpu").half(); // hint: h float16[6, 4] gpu
const literal = torch.tensor([1, 2], { dtype: "int64" }); // hint: literal int64[2] cpu
const turned = x.t(); // hint: turned float32[4, 6] cpu
const flat = turned.reshape([24]); // hint: flat float32[24] cpu
const typed: torch.Tensor = x.gt(0); // hint: typed bool[6, 4] cpu
const [top, rest] = x.split([2, 4]); // hint: top float32[2, 4] cpu; rest float32[4, 4] cpu
const product = x.matmul(turned).contiguous(); // hint: product float32[6, 6] cpu
const long = x // hint: long float32[4] cpu
  .add(1)
  .sum([
    0,
  ]);
let bare = torch.softmax(x, 1) // hint: bare float32[6, 4] cpu
bare = bare.argmax(1) // hint: bare int64[6] cpu
const nested = torch.stack([1, 2].map(() => torch.stack([x]))); // hint: nested float32[2, 1, 6, 4] cpu

const number = x.sum().item();
const size = x.add(1).shape;
const listed = [x.mul(2)];
const mapped = [x].map((each) => each.neg());
const pieces = x.chunk(1);
const layer = new torch.nn.Linear(4, 3);
const moved = layer.to("gpu");
const halved = moved.half();
const named = { sum: x.sum() };
const largest = Math.abs(x.sum().abs().toList());
const one = x.sum([0]), two = x.sum([1]);
const left = x.sum([0]); const right = x.sum([1]);
const chosen = x.shape.length > 1 ? String(x.neg()) : x.neg();
const text = \`
y = x.add(1)
\`;

function total(t, dim) {
  const summed = t.sum([dim]); // hint: summed float32[6] cpu varies
  return summed;
}
const doubled = (t) => torch.cat([t, t]);
const rank = (t) => t.neg().shape.length;
for (let dim = 0; dim < 2; dim++) {
  const part = total(x, dim); // hint: part float32[6] cpu varies
  const twice = doubled(x); // hint: twice float32[12, 4] cpu
}
const dimensions = rank(x);
const label = String(doubled(x).dtype);
const broken = x.add(1).add(missing);`;

test("an assignment has a hint only where it gave its variable that very tensor", async () => {
  const file = scratch.script("snippet.ts", SNIPPET);
  const { trace } = await recordFile(file);
  trace.apply({ t: "ended", status: "raised", error: trace.exception });
  expectHints(trace, "snippet.ts", fs.readFileSync(file, "utf8"));
});
