// Regenerates the pages that follow the source: npm run docs
import path from "node:path";
import { writeOutput } from "./build/output.mjs";
import { runCommand } from "./command.mjs";
import { pages } from "./docs/pages.mjs";
import { root } from "./root.mjs";

await runCommand(async () => {
  for (const [file, generate] of Object.entries(pages)) {
    writeOutput(path.join(root, file), await generate());
    console.log(`Generated ${file}`);
  }
});
