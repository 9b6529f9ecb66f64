// The conformance cases, as arguments for `verify`.

/** @import { Options } from "../types.js" */

import { existsSync, readFileSync } from "node:fs";

const CASES = new URL("../../conformance/cases/", import.meta.url);

/**
 * @param {string} name
 * @returns {{ text: string, options: Options, expected: any }}
 */
export function loadCase(name) {
  const folder = new URL(`${name}/`, CASES);
  /** @param {string} path */
  const bytesOf = (path) => readFileSync(new URL(path, folder));
  /** @param {string} path */
  const textOf = (path) => bytesOf(path).toString();
  const description = JSON.parse(textOf("case.json"));
  /** @param {string} path */
  const readLog = (path) => {
    const file = new URL(`${description.log}/${path}`, folder);
    return existsSync(file) ? readFileSync(file) : null;
  };
  const options = {
    keys: description.keys && textOf(description.keys),
    trust: description.pin,
    proofs: description.proofs?.map(textOf),
    log: description.log && readLog,
    policy: description.policy && textOf(description.policy),
    anchors: description.anchors?.map(bytesOf),
    maxAge: description.max_age,
    now: description.now,
    freshness: description.freshness && textOf(description.freshness),
  };
  return { text: textOf(description.document), options, expected: description.expected };
}
