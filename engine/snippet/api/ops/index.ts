/** Each export of these files takes a tensor first, and is both a function and a method. */
export * from "./activations";
export * from "./arithmetic";
export * from "./comparisons";
export * from "./copies";
export * from "./functions";
export * from "./gathering";
export * from "./indexing";
export * from "./logic";
export * from "./matmul";
export * from "./rearranging";
export * from "./reductions";
export * from "./rounding";
export * from "./sampling";
export * from "./scans";
export * from "./selection";
export * from "./sorting";
export * from "./views";
