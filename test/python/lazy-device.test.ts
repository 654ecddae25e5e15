import { expect, test } from "vitest";
import { caseRunner } from "../support/cases";
import { scratchFolder } from "../support/runs";

const run = caseRunner();
const scratch = scratchFolder();

// PyTorch's own lazy start of CUDA, with a CPU generator in the place of the driver's.
const IMITATED_CUDA = [
  "import torch",
  "cuda, generator = torch.cuda, torch.Generator()",
  "cuda._queued_calls[:] = [c for c in cuda._queued_calls if '_check' not in repr(c[0])]",
  "torch._C._cuda_getDeviceCount = cuda.random.device_count = lambda: 1",
  "torch._C._cuda_init = lambda: setattr(cuda, 'default_generators', (generator,))",
  "cuda._cudart, cuda.is_current_stream_capturing = object(), lambda: False",
];

test("a seed and a restore that wait for the device to start are applied and recorded", async () => {
  const file = scratch.script(
    "lazy.py",
    ...IMITATED_CUDA,
    "cuda.set_rng_state(torch.Generator().manual_seed(3).get_state(), 0)",
    "torch.manual_seed(7)",
    "cuda._lazy_init()",
    "print(generator.initial_seed(), torch.rand(1, generator=generator).item())",
    "print(7, torch.rand(1).item())",
  );
  const report = await run(file, { lanes: [], standIn: false });
  expect(report.error).toBeNull();
  const [onDevice, onCpu] = report.stdout.trim().split("\n");
  expect(onDevice).toBe(onCpu);
  expect(report.notices).toEqual([]);
  const steps = report.random.rows.map(({ label, line }) => `${line}: ${label}`);
  expect(steps.slice(-4)).toEqual(["7: restore", "8: seed 7", "10: rand", "11: rand"]);
});
