// The defaults of the options, and a caller's mistakes.

import assert from "node:assert/strict";
import { test } from "node:test";

import { verify } from "../index.js";
import { loadCase } from "./cases.js";
import { keyDocument, vector } from "./page-vectors.js";

const record = vector("record");
const keys = keyDocument();

test("giving a proof requires logging unless the caller says otherwise", async () => {
  const { text, options } = loadCase("proof-related/for-another-digest-and-false");
  const strict = await verify(text, options);
  const lenient = await verify(text, { ...options, requireLogged: false });
  const empty = await verify(text, { ...options, proofs: [] });
  const without = await verify(text, { ...options, proofs: undefined });
  assert.equal(strict.problems[0].rule, "unlogged-required");
  assert.equal(lenient.verdict, "valid");
  assert.equal(empty.verdict, "undecided");
  assert.equal(without.verdict, "valid");
});

test("a policy requires logging whatever the caller says", async () => {
  const result = await verify(record, { keys, policy: "quorum none", requireLogged: false });
  assert.equal(result.verdict, "undecided");
});

test("a mistake in the arguments is unreadable", async () => {
  /** @type {[any, any][]} */
  const calls = [
    [JSON.parse(record), { keys }],
    [undefined, { keys }],
    [record, undefined],
    [record, null],
    [record, { keys: JSON.parse(keys) }],
    [record, { keys, require_logged: true }],
    [record, { keys, trust: null }],
    [record, { keys, proofs: vector("proof") }],
    [record, { keys, proofs: new Array(1) }],
    [record, { keys, log: "https://registry.example" }],
    [record, { keys, maxAge: Number.NaN }],
    [record, { keys, maxAge: 60, now: new Date(Number.NaN) }],
  ];
  for (const [text, options] of calls) {
    const { verdict, problems } = await verify(text, options);
    assert.deepEqual([verdict, problems[0].rule], ["unreadable", "options"]);
  }
});

test("an empty pin or policy is not taken for none", async () => {
  assert.equal((await verify(record, { keys, trust: "" })).verdict, "unreadable");
  assert.equal((await verify(record, { keys, policy: "" })).verdict, "unreadable");
});

test("the time now is a date, or else the clock's", async (context) => {
  const { text, options } = loadCase("fresh-form/as-an-editor-left-it");
  const now = new Date(`${options.now}`);
  assert.equal((await verify(text, { ...options, now })).verdict, "valid");
  const clock = context.mock.method(Date, "now", () => now.getTime());
  assert.equal((await verify(text, { ...options, now: undefined })).verdict, "valid");
  clock.mock.mockImplementation(() => Date.UTC(2100, 0));
  assert.equal((await verify(text, { ...options, now: undefined })).verdict, "undecided");
});

test("a read of the log that fails is undecided, whichever it is", async () => {
  const { text, options } = loadCase("witnessed-ask/by-a-replaced-log-key");
  const paths = new Set();
  /** @param {string | null} failing */
  const verifyFailing = (failing) =>
    verify(text, {
      ...options,
      log: async (path) => {
        paths.add(path);
        if (path === failing) {
          throw new Error("the disk is gone");
        }
        return (await options.log?.(path)) ?? null;
      },
    });
  assert.equal((await verifyFailing(null)).verdict, "valid");
  assert.ok(paths.size > 4);
  for (const path of [...paths]) {
    const { verdict, reason } = await verifyFailing(path);
    assert.equal(verdict, "undecided", path);
    assert.match(`${reason}`, /the disk is gone/);
  }
});
