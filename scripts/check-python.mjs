// Lints, checks the format of and type-checks the Python code. With --fix, formats it instead.
import { runCommand } from "./command.mjs";
import { exitOf } from "./programs.mjs";
import { providePythonCheckers } from "./tools/python.mjs";

const CHECKS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]];
const FIXES = [
  ["ruff", "check", "--fix"],
  ["ruff", "format"],
];

await runCommand(async () => {
  const python = await providePythonCheckers();
  const commands = process.argv.includes("--fix") ? FIXES : CHECKS;
  const exits = commands.map((command) => exitOf(python, ["-m", ...command]));
  return exits.every((exit) => exit === 0) ? 0 : 1;
});
