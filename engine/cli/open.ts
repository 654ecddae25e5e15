import path from "node:path";
import { renderOutput } from "../report/text";
import { type PrintOptions, printReport } from "./printing";
import { withSession } from "./session";

export async function open(bundle: string, options: PrintOptions): Promise<void> {
  await withSession({ withoutGpu: true }, async ({ client, trace }) => {
    await client.request("openBundle", { trace, path: path.resolve(bundle) });
    const report = await client.request("report", { trace });
    if (!options.json) process.stdout.write(renderOutput(report));
    printReport(report, options);
  });
}
