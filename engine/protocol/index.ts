export * from "./finding-text";
export * from "./panel";
export * from "./random";
export * from "./report";
export * from "./requests";
export * from "./views";
