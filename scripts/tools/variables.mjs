import { findEditor } from "./editor.mjs";
import { findOldestPython, findPython } from "./python.mjs";
import { findAdapter, findSwiftShader } from "./vulkan.mjs";

/** The variables through which tests reach the tools that are at hand. Nothing is fetched. */
export function toolVariables() {
  const variables = {
    ...findAdapter(),
    ...findEditor(),
    TENSOR_SLEUTH_TEST_PYTHON: findPython(),
    TENSOR_SLEUTH_TEST_OLDEST_PYTHON: findOldestPython(),
    TENSOR_SLEUTH_TEST_SWIFTSHADER:
      process.env.TENSOR_SLEUTH_TEST_SWIFTSHADER || findSwiftShader()?.manifest,
  };
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value));
}
