import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    // The library runs in both, so it may name only what both have.
    languageOptions: { globals: globals["shared-node-browser"] },
    rules: {
      curly: "error",
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["page/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["conformance/adapter.js", "conformance/chromium.js", "test/**"],
    languageOptions: { globals: globals.nodeBuiltin },
  },
];
