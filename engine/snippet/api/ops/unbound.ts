/** Functions that are not methods, since no one tensor comes first. */
export { finfo, iinfo } from "./dtype-limits";
export { einsum } from "./einsum";
export { cat, stack } from "./joining";
export * as linalg from "./linalg";
export { where } from "./where";
