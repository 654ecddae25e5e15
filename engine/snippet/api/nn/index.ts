/** `torch.nn`. */
export * as utils from "./clipping";
export * from "./containers";
export * as functional from "./functional";
export * as init from "./init";
export { Module } from "./module";
export * from "./norm-layers";
export { Parameter } from "./parameter";
export * from "./plain-layers";
export * from "./transformer";
export * from "./weighted-layers";
