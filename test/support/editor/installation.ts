export type CodeServerInstallation = { kind: "code-server"; prefix: string; chromium: string };
export type DesktopInstallation = { kind: "desktop"; executable: string };

/** The VS Code that vitest's configuration found. */
export function findInstallation(): CodeServerInstallation | DesktopInstallation {
  const {
    TENSOR_SLEUTH_TEST_VSCODE: executable,
    TENSOR_SLEUTH_TEST_CODE_SERVER: prefix,
    TENSOR_SLEUTH_TEST_CHROMIUM: chromium,
  } = process.env;
  if (executable) return { kind: "desktop", executable };
  if (prefix && chromium) return { kind: "code-server", prefix, chromium };
  throw new Error("There is no VS Code to test in. `npm test` fetches one.");
}
