/** Takes what identifies the exporter's machine out of text. `docs/bundles/export.md` has the rules. */
import os from "node:os";
import type { Trace } from "../trace/trace";
import { pathHider } from "./private-paths";

export interface Machine {
  home: string;
  user: string;
  host: string;
  variables: Partial<Record<string, string>>;
}

export type HideText = (text: string) => string;

/** These change which kernels run, how they round, or whether they are deterministic. */
const NUMERIC_VARIABLES = new Set([
  "CUBLAS_WORKSPACE_CONFIG",
  "NVIDIA_TF32_OVERRIDE",
  "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
]);
const SECRET_NAME = /TOKEN(?!IZER)|SECRET|PASSW|CREDENTIAL|(?:^|_)(?:KEY|APIKEY|PASS|AUTH)(?:_|$)/i;
const SHORTEST_SECRET = 6;
/** A shorter value, a number or a single word is too likely to be there by chance. */
const SHORTEST_VALUE = 8;
const PLAIN_VALUE = /^(?:[\d.,:+-]+|[A-Za-z]+\d{0,2}|tensor-sleuth)$/;

/** Accounts and hosts that name nobody, and words that scripts and our own messages use. */
const ORDINARY_WORDS = new Set(
  `root admin administrator user users guest default ubuntu debian linux windows mac node python
  torch pytorch tensor cuda cpu gpu nvidia docker vscode runner worker work home local localhost
  host server desktop main master dev test tests build app data model train loss grad step line
  value input output result error sum max min mean abs add sub mul div exp log pow sin cos tan norm
  dot all any view copy item size shape float half double long int bool nan inf none true false
  self random seed print import from for not and the one will mark may can adam ada`.split(/\s+/),
);

const WORD = String.raw`[\p{L}\p{N}]`;

function escaped(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
}

/** As it is, and as a string literal spells it. */
function spellings(text: string): string {
  return `(?:${[...new Set([JSON.stringify(text).slice(1, -1), text])].map(escaped).join("|")})`;
}

function thisMachine(): Machine {
  const { env } = process;
  let user = env.USER ?? env.USERNAME ?? "";
  try {
    user = os.userInfo().username;
  } catch {
    // A container may run under an id that has no account.
  }
  return { home: os.homedir(), user, host: os.hostname(), variables: env };
}

function replacing(pattern: string, shown: string, flags = "gu"): HideText {
  const expression = new RegExp(pattern, flags);
  return (text) => text.replace(expression, () => shown);
}

/** An ordinary word is a name only where it stands as one, as in `root@box` or `user=root`. */
function nameHider(name: string, kind: "USER" | "HOST", isOrdinary: boolean): HideText {
  const word = `${escaped(name)}(?!${WORD})`;
  if (!isOrdinary) {
    return replacing(String.raw`(?:(?<!${WORD})|(?<=\\[nrt]|\[[\d;]*m))${word}`, kind, "giu");
  }
  const places =
    kind === "USER"
      ? [String.raw`(?<=[\\/](?:home|Users)[\\/]{1,2}|torchinductor_|pytest-of-)${word}`]
      : [`(?<=USER@)${word}`];
  if (kind === "USER") places.push(`(?<!${WORD}|[._])${word}(?=@${WORD}[\\w.-]*:|@HOST)`);
  return replacing(places.join("|"), kind);
}

function nameHiders({ user, host }: Machine, trace: Trace): HideText[] {
  const opNames = new Set(trace.ops.map(({ name }) => name.toLowerCase()));
  const opWords = new Set([...opNames].flatMap((name) => name.split(/[._]/)));
  const isOrdinary = (name: string) =>
    name.length < 3 ||
    /^\d+$/.test(name) ||
    [ORDINARY_WORDS, opWords].some((words) => words.has(name.toLowerCase()));
  const hosts = [...new Set([host, host.split(".")[0]])].filter(Boolean);
  const hiders = hosts.map((name) => nameHider(name, "HOST", isOrdinary(name)));
  if (!user) return hiders;
  const address = `(?<!${WORD})${escaped(user)}@(?:${hosts.map(escaped).join("|")})(?!${WORD})`;
  return [replacing(address, "USER@HOST"), ...hiders, nameHider(user, "USER", isOrdinary(user))];
}

/** `known` is text that goes in anyway, so that a variable which only repeats it is no news. */
function variableHiders({ variables }: Machine, hidePaths: HideText, known: string): HideText[] {
  const entries = Object.entries(variables)
    .map(([name, value = ""]) => ({ name, value: hidePaths(value) }))
    .filter(({ name, value }) => value.trim() !== "" && !NUMERIC_VARIABLES.has(name))
    .sort((a, b) => b.value.length - a.value.length);
  const isTelling = ({ name, value }: (typeof entries)[number]) => {
    if (SECRET_NAME.test(name)) return value.length >= SHORTEST_SECRET;
    const isHiddenPath = /^[~.](?:[\\/][^:;]*)?$/.test(value);
    if (isHiddenPath || value.length < SHORTEST_VALUE) return false;
    return !PLAIN_VALUE.test(value) && !known.includes(value);
  };
  const hiders = entries.flatMap((entry) => {
    const { name, value } = entry;
    const label = String.raw`(?<![\w$])${escaped(name)}(?:=|["']?(?:: | = |, | )["']?)`;
    const start = isTelling(entry) ? String.raw`(?:(?<!${WORD})|(?<=\\[nrt]))` : `(?<=${label})`;
    // The script's own `SEED = 42` is code, whatever the environment holds.
    const pattern = `${start}${spellings(value)}(?!${WORD}|\\.\\d)`;
    if (!isTelling(entry) && new RegExp(pattern, "u").test(known)) return [];
    const hide = replacing(pattern, `$${name}`);
    const mark = isTelling(entry) ? /^[^\\"\n\r\t]*/.exec(value)![0] : name;
    return [(text: string) => (text.includes(mark) ? hide(text) : text)];
  });
  return hiders;
}

/** Hides folders, user and host names, and the values of environment variables. */
export function textHider(trace: Trace, source: string, machine = thisMachine()): HideText {
  const hidePaths: HideText = pathHider(trace.start.folder, machine.home);
  const known = hidePaths(
    [source, trace.start.file, ...Object.values(trace.environment)].join("\n"),
  );
  const hiders = [
    hidePaths,
    ...variableHiders(machine, hidePaths, known),
    ...nameHiders(machine, trace),
  ];
  // A long run says the same few things again and again.
  const seen = new Map<string, string>();
  return (text) => {
    const hidden = seen.get(text) ?? hiders.reduce((rest, hide) => hide(rest), text);
    seen.set(text, hidden);
    return hidden;
  };
}

/** The fields of events that hold our own words or PyTorch's, which must stay as they are. */
const FIXED_FIELDS = new Set(
  `t dtype device deviceType segment lane id rule severity verdict reason off nearer raises outcome
  status stream language algorithm action kind how library node float int min max sum mean std
  leastMagnitude absolute ulps largest hash`.split(/\s+/),
);

/** Copies an event, with its free text hidden. */
export function hideInEvent<T extends { t: string }>(event: T, hide: HideText): T {
  const hasFixedName = event.t === "op" || event.t === "setting";
  function copy(data: unknown, field: string): unknown {
    if (typeof data === "string") {
      const isFixed = FIXED_FIELDS.has(field) || (field === "name" && hasFixedName);
      return isFixed || (field === "seed" && /^\d+$/.test(data)) ? data : hide(data);
    }
    if (typeof data !== "object" || data === null) return data;
    if (Array.isArray(data)) return data.map((item) => copy(item, field));
    return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, copy(item, key)]));
  }
  return copy(event, "") as T;
}
