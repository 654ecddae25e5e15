import fs from "node:fs";
import path from "node:path";
import { cached } from "./cache.mjs";
import { lavapipeVariables } from "./vulkan.mjs";

export function toolVariables() {
  const swiftShader = "/usr/lib/chromium/vk_swiftshader_icd.json";
  return {
    ...(process.env.VK_ICD_FILENAMES ? {} : lavapipeVariables()),
    ...(cached("torch") && {
      TENSOR_SLEUTH_TEST_PYTHON: path.join(cached("torch"), "bin", "python"),
    }),
    ...(fs.existsSync(swiftShader) && { TENSOR_SLEUTH_TEST_SWIFTSHADER: swiftShader }),
  };
}
