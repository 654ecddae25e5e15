/** The module "tensor-sleuth", as a snippet imports it. */
export * from "./autocast";
export * from "./autograd";
export * from "./creation";
export * from "./defaults";
export * from "./files";
export * from "./generators";
export * as nn from "./nn";
export * from "./ops";
export * from "./ops/unbound";
export * as optim from "./optim";
export * from "./random";
export { float } from "./scalars";
export { Tensor } from "./tensor";
export * as testing from "./testing";
export * as threefry from "./threefry";
export type * from "./types";
