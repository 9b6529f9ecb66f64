// Real Pith documents and other people's vectors, from the folder that PITH_SHARED names.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { audit } from "../audit/audit.js";
import { verify } from "../index.js";
import { fromHex } from "../src/bytes.js";
import { canonical } from "../src/canonical.js";
import { publicKeyFrom, verifies } from "../src/ed25519.js";
import { parseJson } from "../src/json-parser.js";
import { isObject } from "../src/json.js";
import { leafHash, rootOf } from "../src/merkle.js";
import { checkRecord } from "../src/record.js";

const FOLDER = process.env.PITH_SHARED ?? assert.fail("PITH_SHARED must name the reference data");
const keys = read("pith/key-entry.json");

/** @param {string} path */
function read(path) {
  return readFileSync(join(FOLDER, path));
}

/** @param {string} path */
function readLines(path) {
  const lines = read(path).toString().split("\n").filter(Boolean);
  assert.ok(lines.length > 0);
  return lines;
}

/** @param {string} path */
function readJson(path) {
  return JSON.parse(read(path).toString());
}

test("Pith's record, bundle and bare signatures are valid", async () => {
  const files = ["pith/record-BEWL46TU.json", "pith/bundle-2XMDTSMN.json"].map(read);
  for (const text of [...files, ...readLines("pith/signatures.jsonl")]) {
    const { verdict, reason } = await verify(text, { keys, trust: "RVFV5Z2OI2J3ZUO7ERDEBCYNKS" });
    assert.equal(verdict, "valid", `${reason}`);
  }
});

test("Pith's records have the digests and numbers that Pith gave them", async () => {
  for (const record of readLines("pith/records.jsonl").map(parseJson)) {
    assert.ok(isObject(record));
    const { digest, pithNumber } = await checkRecord(record);
    assert.equal(digest, record.get("canonical_sha256"));
    assert.equal(pithNumber, record.get("pith_number"));
  }
});

test("the inputs that once got the wrong verdict get the right one", async () => {
  /** @type {[string, string, string[], string][]} */
  const rows = [
    ["record.json", "keys.json", ["good"], "valid"],
    ["record.json", "keys-later.json", ["forked"], "not valid"],
    ["record.json", "keys.json", ["good", "false"], "not valid"],
    ["record.json", "keys.json", ["false", "good"], "not valid"],
    ["record.json", "keys.json", ["unrelated"], "valid"],
    ["replaced-payload.json", "keys.json", [], "undecided"],
  ];
  for (const [document, saved, names, verdict] of rows) {
    const result = await verify(read(`cases/${document}`), {
      keys: read(`cases/${saved}`),
      proofs: names.map((name) => read(`cases/${name}.proof`)),
      requireLogged: false,
    });
    assert.equal(result.verdict, verdict);
    assert.equal(result.warnings.length > 0, names.includes("unrelated"));
  }
});

test("a log that is dated ahead is sound, since no rule reads a clock", async () => {
  await assert.doesNotReject(audit((path) => read(`cases/postdated-log/${path}`), {}));
});

test("canonical JSON keeps the edge cases", () => {
  for (const row of readLines("vectors/canonical.jsonl").map((line) => JSON.parse(line))) {
    if (row.refused) {
      assert.throws(() => parseJson(row.input), { verdict: "unreadable" }, row.name);
    } else {
      assert.equal(canonical(parseJson(row.input)), row.canonical, row.name);
    }
  }
});

test("JSONTestSuite's files are read, unless they repeat a name", () => {
  const { count, duplicate_keys: repeating } = readJson("vectors/json-accept.json");
  const names = readdirSync(join(FOLDER, "vectors/json-accept")).filter((name) =>
    name.endsWith(".json"),
  );
  assert.equal(names.length, count);
  for (const name of names) {
    const bytes = read(`vectors/json-accept/${name}`);
    if (repeating.includes(name)) {
      assert.throws(() => parseJson(bytes), { rule: "json-repeat" });
    } else {
      // Writing both again makes `-0` and `0` one.
      const ours = JSON.stringify(JSON.parse(canonical(parseJson(bytes))));
      const engines = JSON.stringify(JSON.parse(bytes.toString()));
      assert.deepEqual(JSON.parse(ours), JSON.parse(engines), name);
    }
  }
});

test("the signatures of RFC 8032 verify", async () => {
  for (const { public_key, signature, message } of readJson("vectors/rfc8032-ed25519.json")
    .vectors) {
    const key = await publicKeyFrom(fromHex(public_key));
    assert.ok(key && (await verifies(key, fromHex(signature), fromHex(message))));
  }
});

test("the reference tree of RFC 6962 has its roots", async () => {
  const { leaves, roots } = readJson("vectors/rfc6962-merkle.json");
  const hashes = await Promise.all(leaves.map(fromHex).map(leafHash));
  for (const { size, root } of roots) {
    assert.equal(await rootOf(hashes.slice(0, size)), root);
  }
});
