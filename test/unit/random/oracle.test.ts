import fs from "node:fs";
import { createReferenceBackend } from "../../../kernels/reference/backend";
import { createWasmBackend } from "../../../kernels/wasm/backend";
import { describeRandomOracle } from "../../support/random-oracle";

const wasm = fs.readFileSync(new URL("../../../dist/kernels.wasm", import.meta.url));

describeRandomOracle("reference", createReferenceBackend(), { float64: true });
describeRandomOracle("wasm", createWasmBackend(wasm), { float64: true });
