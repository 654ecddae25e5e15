/** `npm run conformance`: PyTorch's own OpInfo samples, replayed on the engine's lanes. */
import { fork } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Command, Option } from "commander";
import { engineLane } from "../../engine/lanes/choose";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { recordOnce, SAMPLES_SCRIPT } from "./record";
import { passes, summaryText } from "./summary";
import { addTally, emptyTally, type Tally, tallyTrace } from "./tally";

const DTYPES = "float32,float16,bfloat16,float64,int64,int32,int16,int8,uint8,bool";

const options = new Command("conformance")
  .option("--entries <regex>", "the OpInfo entries to record", "")
  .option("--ops <regex>", "the overloads to check", "")
  .option("--dtypes <list>", "the samples' dtypes", DTYPES)
  .option("--share <fraction>", "the part of the samples to take", "1")
  .option("--seed <number>", "chooses the samples and their values", "0")
  .option("--device <name>", "where PyTorch runs them", "cpu")
  .option("--lanes <list>", "the lanes beside the reference", "cpu,webgpu")
  .option("--shards <count>", "recordings to split the work into", "1")
  .option("--jobs <count>", "shards at a time", "1")
  .option("--keep <folder>", "keeps the recordings there, and uses them again")
  .option("--json <file>", "also writes the counts")
  .addOption(new Option("--shard <index>").hideHelp())
  .parse()
  .opts();

async function runShard(): Promise<Tally> {
  const names = ["entries", "dtypes", "share", "seed", "device", "shards", "shard"];
  const args = names.map((name) => `--${name}=${options[name]}`);
  const key = createHash("md5")
    .update(`${args}${fs.readFileSync(SAMPLES_SCRIPT)}`)
    .digest("hex");
  const location = path.join(
    options.keep ?? os.tmpdir(),
    `conformance-${key}-${options.keep ? "kept" : process.pid}`,
  );
  const engine = new EngineLanes({ noGpu: null });
  try {
    const others = [];
    for (const id of options.lanes.split(",").filter(Boolean)) {
      const lane = await engineLane(engine, id);
      if (!lane) throw new Error(`This machine has no ${id} lane.`);
      if (options.shard === "0") console.log(`${id}: ${lane.info.hardware}`);
      others.push(lane);
    }
    const folder = await recordOnce(location, SAMPLES_SCRIPT, args);
    if (options.shard === "0") console.log(`PyTorch ${folder.trace.environment.torch}`);
    return await tallyTrace(folder, engine, others, new RegExp(options.ops));
  } finally {
    await engine.close();
    if (!options.keep) fs.rmSync(location, { recursive: true, force: true });
  }
}

async function forkShard(shard: number): Promise<Tally> {
  const child = fork(__filename, [...process.argv.slice(2), `--shard=${shard}`]);
  let tally: Tally | undefined;
  child.on("message", (message) => (tally = message as Tally));
  await once(child, "close");
  if (!tally) throw new Error(`Shard ${shard} failed.`);
  return tally;
}

async function runAll(): Promise<void> {
  const total = emptyTally();
  const waiting = Array.from({ length: Number(options.shards) }, (_, shard) => shard);
  const work = async () => {
    while (waiting.length > 0) {
      const shard = waiting.shift()!;
      addTally(total, await forkShard(shard));
      console.log(`Shard ${shard} is done.`);
      if (options.json) fs.writeFileSync(options.json, JSON.stringify(total, null, 1));
    }
  };
  await Promise.all(Array.from({ length: Number(options.jobs) }, work));
  console.log(summaryText(total));
  process.exitCode = passes(total) ? 0 : 1;
}

if (options.shard === undefined) void runAll();
else void runShard().then((tally) => process.send!(tally, () => process.exit()));
