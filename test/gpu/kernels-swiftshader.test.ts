import { describe, expect, it } from "vitest";
import { describeBackend } from "../support/backend-suite";
import { describeAccuracy } from "./kernels-accuracy";
import { openTestGpu } from "./kernels-adapter";

const manifest = process.env.TENSOR_SLEUTH_TEST_SWIFTSHADER;

describe.runIf(manifest)("on SwiftShader", async () => {
  if (!manifest) return;
  Object.assign(process.env, { VK_ICD_FILENAMES: manifest, VK_DRIVER_FILES: manifest });
  const { backend, hardware, software } = await openTestGpu();

  it("names the adapter, and calls it software", () => {
    expect(hardware).toMatch(/swiftshader/i);
    expect(software).toBe(true);
  });
  describeBackend("webgpu", async () => backend, { float64: false, flushesSubnormals: true });
  describeAccuracy("webgpu", backend);
});
