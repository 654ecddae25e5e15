export * from "./panel";
export * from "./report";
export * from "./requests";
export * from "./views";
