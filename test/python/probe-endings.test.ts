import { expect, test } from "vitest";
import { endingOf } from "../../engine/run/ending";
import { besidePlainPython } from "../support/plain-python";
import { probe } from "../support/probe";

const onPosix = test.runIf(process.platform !== "win32");
const NO_CORE = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))";

async function ending(text: string, files = {}) {
  const { folder, exit, trace } = await probe(text, { files });
  const { status, error } = endingOf(folder, exit);
  return { status, ...error, op: error?.op === undefined ? null : trace.op(error.op).name, trace };
}

onPosix("a crash outside any op names the user's innermost line", async () => {
  expect(await ending(`${NO_CORE}\nx = 1\nos.abort()\n`)).toMatchObject({
    status: "crashed",
    type: "SIGABRT",
    file: "script.py",
    line: 3,
  });
  const files = { "größe.py": "import ctypes\ndef read():\n    ctypes.string_at(0)\n" };
  expect(await ending(`${NO_CORE}\nimport größe\ngröße.read()\n`, files)).toMatchObject({
    type: "SIGSEGV",
    file: "größe.py",
    line: 3,
  });
});

onPosix("SIGKILL names the op that was running", async () => {
  const killed = await ending(`import os, torch
library = torch.library.Library("demo", "DEF")
library.define("grow(Tensor x) -> Tensor")
library.impl("grow", lambda x: os.kill(os.getpid(), 9), "CPU")
torch.ops.demo.grow(torch.ones(2))
`);
  expect(killed).toMatchObject({ type: "SIGKILL", op: "demo.grow.default", line: 5 });
  expect(killed.message).toContain("memory");
});

test("an exception names the op that raised it, also inside TorchScript", async () => {
  expect(
    await ending(`import torch
@torch.jit.script
def product(a):
    return a @ a
product(torch.ones(2, 3))
`),
  ).toMatchObject({ status: "raised", op: "aten.mm.default", line: 5 });
});

test("workers, pools, inference mode and attention's fast path behave as usual", async () => {
  const { opsAt, stdout } = await besidePlainPython(`import multiprocessing, os, torch
def double(n):
    return (torch.tensor(n) * 2).tolist() # child
if __name__ == "__main__":
    torch.manual_seed(0)
    methods = [each for each in ("fork", "spawn") if each in multiprocessing.get_all_start_methods()]
    for method in methods:
        print(list(torch.utils.data.DataLoader(range(4), 2, num_workers=1, collate_fn=double, multiprocessing_context=method)))
    with multiprocessing.get_context(methods[0]).Pool(1) as pool:
        print(pool.map(double, [1, 2]))
    os.chdir("..")
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    x = torch.randn(2, 3, 8)
    with torch.no_grad():
        print(layer(x).tolist()) # fast
    with torch.inference_mode():
        y = torch.nn.functional.linear(x, x[0]).softmax(-1) # inference
        print(y.is_inference(), y.tolist(), torch.jit.script(layer.linear1)(x.clone()).tolist())
`);
  expect(stdout).toContain("[[0, 2], [4, 6]]");
  expect(opsAt("child")).toEqual([]);
  expect(opsAt("fast").map(({ name }) => name)).toContain(
    "aten._transformer_encoder_layer_fwd.default",
  );
  expect(opsAt("inference")).not.toEqual([]);
});
