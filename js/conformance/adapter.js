// The conformance adapter: one request a line in, and one answer a line out.
// With --chromium the answers come from a headless browser, and this process only reads the files.

/** @import { Packed, Request } from "./answer.js" */

import { mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

import { answer } from "./answer.js";
import { Chromium } from "./chromium.js";

const PATHS = ["document", "keys", "log", "mirror", "raw", "policy", "freshness"];
const LISTS_OF_PATHS = ["proofs", "anchors", "views"];

/** @param {string} path */
function readBase64(path) {
  return readFileSync(path, "base64");
}

/**
 * @param {string} path
 * @returns {Packed}
 */
function pack(path) {
  const status = statSync(path, { throwIfNoEntry: false });
  if (status?.isFile()) {
    return readBase64(path);
  }
  const names = status ? readdirSync(path, { recursive: true, encoding: "utf8" }) : [];
  const files = names.filter((name) => statSync(join(path, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readBase64(join(path, name))]));
}

/**
 * @param {string} line
 * @returns {Request}
 */
function packRequest(line) {
  const request = JSON.parse(line);
  const paths = [...PATHS, ...LISTS_OF_PATHS].flatMap((name) => request[name] ?? []);
  return { ...request, files: Object.fromEntries(paths.map((path) => [path, pack(path)])) };
}

const { values } = parseArgs({ options: { chromium: { type: "boolean" } } });
const browser = values.chromium ? await Chromium.open(new URL("page.html", import.meta.url)) : null;
try {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = packRequest(line);
    /** @type {import("./answer.js").Answer} */
    const { written = {}, ...found } = await (browser
      ? browser.call("./answer.js", "answer", request)
      : answer(request));
    for (const [path, base64] of Object.entries(written)) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, base64, "base64");
    }
    console.log(JSON.stringify(found));
  }
} finally {
  await browser?.close();
}
