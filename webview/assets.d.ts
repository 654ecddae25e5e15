// The build bundles imported style sheets into dist/webview.css.
declare module "*.css";
