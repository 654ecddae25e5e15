/** Each export of these files takes a tensor first, and is both a function and a method. */
export * from "./activations";
export * from "./arithmetic";
export * from "./comparisons";
export * from "./copies";
export * from "./functions";
export * from "./indexing";
export * from "./matmul";
export * from "./reductions";
export * from "./views";
