// What a result holds beyond the words that the conformance cases compare.

import assert from "node:assert/strict";
import { test } from "node:test";

import { verify } from "../index.js";
import { loadCase } from "./cases.js";
import { anchorFile, cosignedProof, keyDocument, vector } from "./page-vectors.js";

const DIGEST = "d9143115aae8e22eef7e01c16ac87c70cf0c1b072715c1a16bc16ebab29ad646";
const keys = keyDocument();

test("a valid result has all that a page shows", async () => {
  const result = await verify(vector("record"), {
    keys,
    trust: vector("pin"),
    proofs: [cosignedProof()],
    policy: vector("policy"),
    anchors: [anchorFile()],
  });
  assert.deepEqual(result, {
    verdict: "valid",
    reason: null,
    problems: [],
    warnings: [],
    kind: "record",
    sha256: DIGEST,
    pithNumber: "pith:2027:3EKDCFNK5DRC5336AHAWVSD4OD",
    signatures: [
      {
        verdict: "valid",
        place: "",
        kind: "record",
        sha256: DIGEST,
        content: '{"metadata":{"submitted_at":"2027-01-14T12:00:00Z"},"title":"Hello"}',
        keyId: "demo-v1-2027-01",
        fingerprint: "34750f98bd59fcfc946da45aaabe933b",
        keyStatus: "active",
        claimedAt: "2027-01-15T09:30:00.250000Z",
        logged: true,
        loggedAt: "2027-01-15T09:30:00.250000Z",
        logIndex: 1,
        witnessedAt: "2027-02-01T00:00:00.000000Z",
        anchors: JSON.parse(vector("claims")),
        warnings: [],
      },
    ],
    unchecked: [],
    notSigned: ["receipt"],
    origin: "registry.example",
    pin: vector("pin").trim(),
  });
});

test("what no signature covers is named at any depth", async () => {
  const record = JSON.parse(vector("record"));
  const related = [{ note: "trust me", record: { ...record, "a.b": 1 } }, 2];
  const result = await verify(JSON.stringify({ ...record, title: "Bye", related }), { keys });
  assert.equal(result.verdict, "valid");
  assert.deepEqual(
    result.signatures.map(({ place }) => place),
    ["", "related[0].record"],
  );
  assert.deepEqual(result.notSigned, [
    "receipt",
    "title",
    "related[0].note",
    "related[0].record.receipt",
    'related[0].record["a.b"]',
    "related[1]",
  ]);
});

test("a bundle covers everything but its own block", async () => {
  const { text, options } = loadCase("anchor-related/for-a-bundle-and-its-event");
  const result = await verify(text, options);
  assert.ok(result.signatures.length > 1);
  assert.deepEqual(result.notSigned, ["bundle_signature"]);
});

test("a payload that was not signed is not shown as signed content", async () => {
  const { text, options } = loadCase("key-retracted/an-integrity-event");
  const result = await verify(JSON.stringify({ ...JSON.parse(text), payload: 1 }), options);
  assert.equal(result.signatures[0].content, null);
  assert.ok(result.notSigned.includes("payload"));
});

test("the reason is that of the gravest problem", async () => {
  const result = await verify(vector("record"), { keys, maxAge: 60, raw: new Uint8Array() });
  assert.deepEqual(
    result.problems.map(({ rule }) => rule),
    ["document-raw", "fresh-age"],
  );
  assert.equal(result.verdict, "not valid");
  assert.equal(result.reason, result.problems[0].message);
});

test("a signature that no key in use made has no key status", async () => {
  const text = vector("record").replace("aWcQtfzol6", "aWcQtfzol7");
  const [signature] = (await verify(text, { keys })).signatures;
  assert.equal(signature.verdict, "not valid");
  assert.equal(signature.keyStatus, null);
});

test("a proof of no use is warned of under a quorum of none", async () => {
  const { text, options } = loadCase("proof-signer/a-replaced-key-beside-a-good-proof");
  const result = await verify(text, { ...options, policy: "quorum none" });
  assert.equal(result.verdict, "valid");
  assert.match(result.signatures[0].warnings.join(), /of no use/);
});

test("an evidence file's retraction outlasts a log that leaves its list out", async () => {
  const { text } = loadCase("key-retracted/under-a-pin-alone");
  const { options } = loadCase("log-signer/the-key-that-the-logs-own-history-brings");
  const result = await verify(text, options);
  assert.equal(result.problems[0].rule, "key-retracted");
});
