/** `torch.nn.functional`. */
export { logSoftmax, sigmoid, softmax, tanh } from "../../ops";
export * from "./activations";
export * from "./attention";
export * from "./convolution";
export * from "./linear";
export * from "./losses";
export * from "./norms";
export * from "./pooling";
export * from "./resizing";
