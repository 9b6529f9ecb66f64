// Canonical JSON, against the format page and against Python, which defines it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { canonical } from "../src/canonical.js";
import { parseJson } from "../src/json-parser.js";
import { vector } from "./page-vectors.js";

test("the page's vectors come out as it says", () => {
  for (const row of vector("canonical").trim().split("\n")) {
    const [input, expected] = row.split(/ {2,}/);
    if (expected === "refused") {
      assert.throws(() => parseJson(input), { verdict: "unreadable" });
    } else {
      assert.equal(canonical(parseJson(input)), expected);
    }
  }
});

test("doubles are spelt as Python spells them", () => {
  const doubles = [];
  for (let seed = 0; seed < 5000; seed += 1) {
    const bytes = createHash("sha256").update(`${seed}`).digest();
    doubles.push(bytes.readDoubleBE(0));
    doubles.push(bytes.readInt32BE(8) * 10 ** ((seed % 40) - 20));
    // Eighths of this size lie halfway between two shortest spellings.
    doubles.push(2 ** 49 + bytes.readUInt32BE(12) / 8);
    doubles.push(2 ** ((seed % 2098) - 1074));
  }
  const text = `[${doubles.filter(Number.isFinite).map((double) => double.toExponential(20))}]`;
  const program = "import json, sys; print(json.dumps(json.load(sys.stdin), separators=',:'))";
  const python = execFileSync("python3", ["-c", program], { input: text, encoding: "utf8" });
  assert.deepEqual(canonical(parseJson(text)).split(","), python.trim().split(","));
});
