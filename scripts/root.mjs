import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = path.resolve(path.dirname(fileURLToPath(import.meta.url)), "..");
export const dist = path.join(root, "dist");

/** Where the user typed the command. npm itself moves to the root before it runs a script. */
export const callerFolder = process.env.INIT_CWD ?? process.cwd();
