// Files as editors and shells save them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { verify } from "../index.js";
import { loadCase } from "./cases.js";

/** @type {Record<string, (text: string) => string | Uint8Array>} */
const SAVINGS = {
  "a byte-order mark": (text) => `\uFEFF${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "more final newlines": (text) => `${text}\n\n`,
  "no final newline": (text) => text.trimEnd(),
  "all of it, as bytes": (text) => Buffer.from(`\uFEFF${text}\n`.replaceAll("\n", "\r\n")),
};
const NAMES = [
  "witnessed-entry/a-revoked-key-with-two-proofs",
  "evidence-warning/with-a-pin",
  "fresh-form/as-an-editor-left-it",
];

for (const [saving, save] of Object.entries(SAVINGS)) {
  test(`every file gives the same result with ${saving}`, async () => {
    for (const { text, options } of NAMES.map(loadCase)) {
      /** @param {unknown} file */
      const saveIfGiven = (file) => (typeof file === "string" ? save(file) : undefined);
      const clean = await verify(text, options);
      const saved = await verify(save(text), {
        ...options,
        keys: saveIfGiven(options.keys),
        policy: saveIfGiven(options.policy),
        freshness: saveIfGiven(options.freshness),
        proofs: options.proofs?.map((proof) => save(`${proof}`)),
      });
      assert.equal(clean.verdict, "valid");
      assert.deepEqual(saved, clean);
    }
  });
}
