// A page puts the modules end to end in one script, with no bundler. These keep that possible.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

import { keyDocument, vector } from "./page-vectors.js";

const IMPORT = /^import \{[\w\s,]+\} from "(\.\/[\w/-]+\.js)";$/gm;
const EXPORT = /^export (?=const |class |function |async function )/gm;

/**
 * Adds a module's text after that of everything that it imports.
 * @param {URL} module
 * @param {Map<string, string>} texts
 * @param {string[]} importers
 */
function gather(module, texts = new Map(), importers = []) {
  assert.ok(!importers.includes(module.href), `${module} imports itself in the end`);
  if (!texts.has(module.href)) {
    const text = readFileSync(module, "utf8");
    for (const [, path] of text.matchAll(IMPORT)) {
      gather(new URL(path, module), texts, [...importers, module.href]);
    }
    texts.set(module.href, text.replace(IMPORT, "").replace(EXPORT, ""));
  }
  return texts;
}

const modules = gather(new URL("../index.js", import.meta.url));
const script = [...modules.values()].join("\n");

test("the package has no module that it does not use", () => {
  assert.equal(modules.size, readdirSync(new URL("../src", import.meta.url)).length + 1);
});

test("nothing is left that a script element would trip on", () => {
  assert.doesNotMatch(script, /^(import|export)\b|<\/script|<!--/im);
});

test("the modules work as one, which they cannot if two declare one name", async () => {
  const source = Buffer.from(`${script}\nexport { verify };`).toString("base64");
  const { verify } = await import(`data:text/javascript;base64,${source}`);
  const result = await verify(vector("record"), { keys: keyDocument(), proofs: [vector("proof")] });
  assert.equal(result.verdict, "valid");
});
