import { findProgram, run } from "../programs.mjs";
import { fetchIntoCache } from "./cache.mjs";

export async function fetchFromCondaForge(name, packages) {
  const conda = findProgram("micromamba", "mamba", "conda");
  if (!conda) throw new Error("there is no micromamba, mamba or conda on PATH");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await fetchIntoCache(name, (folder) =>
    run(conda, ["create", "--yes", "--quiet", "--prefix", folder, ...channel, ...packages]),
  );
}
