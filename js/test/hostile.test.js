// Inputs that are made to crash or stall a verifier. One that stalls this one runs out the test's time.

import assert from "node:assert/strict";
import { test } from "node:test";

import { verify } from "../index.js";
import { cosignedProof, keyDocument, vector } from "./page-vectors.js";

const MILLION = 1_000_000;
const record = vector("record");
const keys = keyDocument();

/** @param {string} member */
function recordWith(member) {
  return record.replace("{", () => `{${member},`);
}

/** @type {Record<string, [text: string | Uint8Array, rule: string]>} */
const UNREADABLE = {
  "deep arrays": ["[".repeat(MILLION), "json-depth"],
  "deep objects": ['{"a":'.repeat(MILLION), "json-depth"],
  "a long integer": ["9".repeat(10 * MILLION), "json-range"],
  "a long exponent": [`1e${"9".repeat(4000)}`, "json-range"],
  "a string with no end": [`"${"\\".repeat(MILLION + 1)}`, "json-syntax"],
  "an escaped half of a pair": ['"\\udc00"', "json-surrogate"],
  "a raw half of a pair": ['"\ud800"', "json-syntax"],
  "a raw half beside an escaped one": ['"\ud835\\udc00"', "json-syntax"],
  "two byte-order marks": [`\uFEFF\uFEFF${record}`, "json-syntax"],
  "bytes that are not UTF-8": [Uint8Array.of(0x22, 0xff, 0x22), "json-syntax"],
  "a repeated __proto__": ['{"__proto__":1,"__proto__":2}', "json-repeat"],
  nothing: ["", "json-syntax"],
};

for (const [name, [text, rule]] of Object.entries(UNREADABLE)) {
  test(`${name}: unreadable as a document and as keys`, async () => {
    for (const result of [await verify(text, { keys }), await verify(record, { keys: text })]) {
      assert.deepEqual([result.verdict, result.problems[0].rule], ["unreadable", rule]);
    }
  });
}

test("a member named __proto__ is a member like any other", async () => {
  const beside = await verify(recordWith('"__proto__":{"event_type":"x"}'), { keys });
  assert.equal(beside.kind, "record");
  assert.ok(beside.notSigned.includes("__proto__"));
  const inside = await verify(record.replace('"title"', '"__proto__":{},"title"'), { keys });
  assert.equal(inside.problems[0].rule, "record-digest");
});

test("an action named for a member of every object is unknown", async () => {
  const result = await verify(record, { keys: keys.replace('"create"', '"constructor"') });
  assert.equal(result.problems[0].rule, "history-members");
});

test("long runs of white space are read in one pass", async () => {
  const run = `x${" ".repeat(MILLION)}x${"\n".repeat(MILLION / 10)}x`;
  for (const option of [{ trust: run }, { proofs: [run] }, { policy: run }]) {
    assert.equal((await verify(record, { keys, ...option })).verdict, "unreadable");
  }
});

test("many copies of a signature and of its proof do not multiply", async (context) => {
  const copies = 100;
  const checks = context.mock.method(crypto.subtle, "verify");
  const text = recordWith(`"copies":[${new Array(copies).fill(record).join()}]`);
  const proofs = [cosignedProof().repeat(copies)];
  const result = await verify(text, { keys, proofs, policy: vector("policy") });
  assert.equal(result.verdict, "valid");
  assert.equal(result.signatures.filter(({ witnessedAt }) => witnessedAt).length, copies + 1);
  assert.ok(checks.mock.callCount() < 4 * copies);
});

test("a search is refused past its limit", async () => {
  const core = `{"signature_b64":"${"é".repeat(MILLION)}"}`;
  /** @param {number} depth */
  const nested = (depth) => recordWith(`"deep":${"[".repeat(depth)}${core}${"]".repeat(depth)}`);
  assert.equal((await verify(nested(66), { keys })).verdict, "valid");
  assert.equal((await verify(nested(67), { keys })).problems[0].rule, "search-limit");
});

test("a stranger's text is cut short in a message, and cannot steer a terminal", async () => {
  const id = JSON.stringify(`\u001b[2J\u202e${"x".repeat(MILLION)}`);
  const { reason } = await verify(record.replace('"demo-v1-2027-01"', id), { keys });
  assert.match(`${reason}`, /^[^\p{Cc}\p{Cf}]{80,200}$/u);
});
