// @grafana/ui imports this CommonJS package's default as webpack would, and esbuild does not.

export { Scrollbars as default } from "../node_modules/react-custom-scrollbars-2";
