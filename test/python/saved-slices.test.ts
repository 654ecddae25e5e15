import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { dtypeNames } from "../../kernels/dtype";
import { askedTrace } from "../support/asked-trace";
import { testPython } from "../support/probe";

const { scratch, dense, ask } = askedTrace();

const CHECK = `
import json, pathlib, sys
import numpy, torch
from safetensors.torch import load_file

slices = {
    "strided": numpy.s_[1, ::-1, 1::2],
    "scalar": numpy.s_[0, 1, 2],
    "empty": numpy.s_[:, :0, :],
}
whole = (numpy.arange(24) % 7).reshape(2, 3, 4)
files = sorted(pathlib.Path(sys.argv[1]).iterdir())
for file in files:
    dtype, cut = file.stem.split("-")
    expected = torch.tensor(whole[slices[cut]].copy()).to(getattr(torch, dtype))
    if file.suffix == ".txt":
        assert json.loads(file.read_text()) == expected.tolist(), file
        continue
    saved = torch.tensor(numpy.load(file)) if file.suffix == ".npy" else load_file(file)["tensor"]
    assert (saved.dtype, saved.shape) == (expected.dtype, expected.shape), file
    assert saved.tolist() == expected.tolist(), file
print(len(files))
`;

const range = (start: number, step: number, count: number) => ({ start, step, count });
const slices = {
  strided: { ranges: [range(1, 1, 1), range(2, -1, 3), range(1, 2, 2)], dropped: [0] },
  scalar: { ranges: [range(0, 1, 1), range(1, 1, 1), range(2, 1, 1)], dropped: [0, 1, 2] },
  empty: { ranges: [range(0, 1, 2), range(0, 1, 0), range(0, 1, 4)], dropped: [] },
};

test("NumPy, safetensors and json read a slice as NumPy would have cut it", async () => {
  const home = scratch.folder();
  const values = Array.from({ length: 24 }, (_, i) => i % 7);
  for (const dtype of dtypeNames) {
    const value = dense(dtype, [2, 3, 4], values);
    const endings = /bfloat|float8/.test(dtype) ? ["safetensors"] : ["safetensors", "npy"];
    for (const [cut, slice] of Object.entries(slices)) {
      const stem = path.join(home, `${dtype}-${cut}`);
      fs.writeFileSync(`${stem}.txt`, await ask("sliceText", value, slice));
      for (const ending of endings) {
        await ask("saveSlice", value, { ...slice, path: `${stem}.${ending}` });
      }
    }
  }
  const checked = execFileSync(testPython, ["-c", CHECK, home], { encoding: "utf8" });
  expect(Number(checked)).toBe(3 * (15 + 15 + 12));
});
