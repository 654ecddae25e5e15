/** Gets a tensor out of a paused Python program. It needs a debugger, and no editor. */
import fs from "node:fs/promises";
import path from "node:path";
import * as v from "valibot";

/** The debug protocol carries text, and the program holds all of it until it resumes. */
const MAX_SENT_BYTES = 64 * 2 ** 20;
/** Otherwise debugpy quotes a string and cuts it short. */
const format = { rawString: true };
const MAX_LABEL_LENGTH = 60;

interface Variable {
  name: string;
  value: string;
  variablesReference: number;
}

/** The debug protocol's requests of these names, in the frame of interest. */
export interface PausedFrame {
  evaluate(request: {
    expression: string;
    context: string;
    format?: object;
  }): Promise<{ result: string; variablesReference: number }>;
  variables(request: {
    variablesReference: number;
    format: object;
  }): Promise<{ variables: Variable[] }>;
}

export interface Capture {
  expression: string;
  /** What the tensor is called in the file and in messages. */
  label: string;
  /** The safetensors file to make. */
  file: string;
  /** The probe's folder, which holds the Python that is sent to the program. */
  probe: string;
  metadata?: Record<string, string>;
}

const answerSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.variant("kind", [
    v.object({ kind: v.literal("written") }),
    v.object({ kind: v.literal("parcels"), length: v.number() }),
    v.object({ kind: v.literal("refused"), reason: v.string() }),
  ]),
);

/** An expression on one short line. */
export function labelOf(expression: string): string {
  const characters = [...expression.trim().replace(/\s+/g, " ")];
  if (characters.length <= MAX_LABEL_LENGTH) return characters.join("");
  return `${characters.slice(0, MAX_LABEL_LENGTH - 1).join("")}…`;
}

export async function captureTensor(frame: PausedFrame, capture: Capture): Promise<void> {
  const { label, file } = capture;
  await fs.writeFile(file, "");
  const expression = await captureExpression(capture);
  const response = await frame.evaluate({ expression, context: "clipboard", format });
  const parsed = v.safeParse(answerSchema, response.result);
  if (!parsed.success) {
    const advice = "Debug it with debugpy, on Python 3.9 or newer.";
    throw new Error(
      `The program could not copy \`${label}\`: ${labelOf(response.result)}. ${advice}`,
    );
  }
  const answer = parsed.output;
  if (answer.kind === "refused") throw new Error(`\`${label}\` ${answer.reason}`);
  if (answer.kind === "written") return;
  await fs.writeFile(file, parcels(frame, response.variablesReference));
  if ((await fs.stat(file)).size !== answer.length) {
    throw new Error(`Only a part of \`${label}\` arrived. Keep the program paused, and try again.`);
  }
}

async function* parcels(frame: PausedFrame, first: number): AsyncGenerator<Buffer> {
  let variablesReference = first;
  while (variablesReference > 0) {
    const { variables } = await frame.variables({ variablesReference, format });
    const field = (wanted: string) => variables.find(({ name }) => name === wanted);
    yield Buffer.from(field("base64")?.value ?? "", "base64");
    variablesReference = field("following")?.variablesReference ?? 0;
  }
}

/** One Python expression that binds no name, and uses none that the program may have rebound. */
async function captureExpression({ expression, label, file, probe, metadata = {} }: Capture) {
  const script = path.join(probe, "paused_tensor.py");
  // A JSON string is also a Python string.
  const source = JSON.stringify(await fs.readFile(script, "utf8"));
  const request = { expression, name: label, path: file, metadata, maxSentBytes: MAX_SENT_BYTES };
  const builtins = '__import__("builtins")';
  const load = `lambda scope: ${builtins}.exec(${source}, scope) or scope["capture"]`;
  const capture = `(${load})({"__name__": "tensor_sleuth_paused_tensor"})`;
  const variables = `${builtins}.globals(), ${builtins}.locals()`;
  return `${capture}(${JSON.stringify(JSON.stringify(request))}, ${variables})`;
}
