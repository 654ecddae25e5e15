import fs from "node:fs";
import { createWasmBackend } from "../../../kernels/wasm/backend";
import { describeRandomOracle } from "../../support/random-oracle";

const wasm = fs.readFileSync(new URL("../../../dist/kernels.wasm", import.meta.url));

// The reference lane never draws: replay takes random results from the trace.
describeRandomOracle("wasm", createWasmBackend(wasm), { float64: true });
