import "@vscode/codicons/dist/codicon.css";
import "./base.css";
import { render } from "preact";
import { connect } from "./host";
import { Panel } from "./panel";

const root = document.querySelector("main");
if (root) connect((state) => render(<Panel state={state} />, root));
