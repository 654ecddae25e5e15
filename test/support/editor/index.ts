export { runApiSuite } from "./api-suite";
export { openEditor, type Editor } from "./open-editor";
export { packagedVsix } from "./packaged-vsix";
