import { spawnSync } from "node:child_process";

/** Ends a process that was spawned as the leader of its own group, with all that it started. */
export function killTree(pid: number): void {
  if (process.platform === "win32") {
    spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
    return;
  }
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // The whole group has already gone.
  }
}
