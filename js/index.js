// The package's one export. The rules that it applies are in docs/verdict.md.

import { judge } from "./src/judge.js";
import { Report } from "./src/report.js";

/** @type {typeof import("./types.js").verify} */
export const verify = async (text, options = {}) => {
  const report = new Report();
  try {
    await judge(text, options, report);
  } catch (error) {
    report.stop(error);
  }
  return report.finish();
};
