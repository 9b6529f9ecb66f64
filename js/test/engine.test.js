// Engines that lack Ed25519, or draw its line elsewhere.

/** @import { TestContext } from "node:test" */

import assert from "node:assert/strict";
import { test } from "node:test";

import { verify } from "../index.js";
import { fromHex, joinBytes } from "../src/bytes.js";
import { parsePublicKey, publicKeyFrom, verifies } from "../src/ed25519.js";
import { keyDocument, vector } from "./page-vectors.js";

const { subtle } = crypto;
const keys = keyDocument();
// The five values of y of the points of small order, and those of them that have a second spelling.
const WEAK_POINTS = [
  "00".repeat(32),
  `01${"00".repeat(31)}`,
  `ec${"ff".repeat(30)}7f`,
  "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
  "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
  `ed${"ff".repeat(30)}7f`,
  `ee${"ff".repeat(30)}7f`,
]
  .map(fromHex)
  .flatMap((point) => [point, joinBytes(point.subarray(0, 31), [point[31] | 0x80])]);

/**
 * @param {TestContext} context
 * @param {object | null} changes Null for an engine with no WebCrypto.
 */
function useEngine(context, changes) {
  const usual = {
    digest: subtle.digest.bind(subtle),
    importKey: subtle.importKey.bind(subtle),
    verify: subtle.verify.bind(subtle),
  };
  const engine = { subtle: changes ? { ...usual, ...changes } : undefined };
  context.mock.getter(globalThis, "crypto", () => engine);
}

const ENGINES = {
  "no WebCrypto": null,
  "no Ed25519": { importKey: () => Promise.reject(new DOMException("no", "NotSupportedError")) },
  "an Ed25519 that takes too much": { verify: async () => true },
  "an Ed25519 that takes nothing": { verify: async () => false },
};

for (const [name, changes] of Object.entries(ENGINES)) {
  test(`with ${name}, the verdict is undecided`, async (context) => {
    useEngine(context, changes);
    const { verdict, problems } = await verify(vector("record"), { keys });
    assert.deepEqual([verdict, problems[0].rule], ["undecided", "engine"]);
  });
}

test("an error that nobody foresaw is undecided", async (context) => {
  useEngine(context, { digest: () => Promise.reject(new RangeError("out of memory")) });
  const { verdict, problems } = await verify(vector("record"), { keys });
  assert.deepEqual([verdict, problems[0].rule], ["undecided", "internal"]);
});

test("weak points and a large S are refused even if the engine would take them", async (context) => {
  const key = await parsePublicKey(JSON.parse(keys).public_key_b64);
  assert.ok(key);
  useEngine(context, { verify: async () => true });
  const zero = new Uint8Array(32);
  const order = fromHex("edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010");
  assert.equal(await verifies(key, joinBytes(key.bytes, zero), zero), true);
  assert.equal(await verifies(key, joinBytes(key.bytes, order), zero), false);
  for (const point of WEAK_POINTS) {
    assert.equal(await publicKeyFrom(point), null);
    assert.equal(await verifies(key, joinBytes(point, zero), zero), false);
  }
});

test("every key that the engine makes is taken", async () => {
  const header = fromHex("302e020100300506032b657004220420");
  for (let seed = 0; seed < 100; seed += 1) {
    const pkcs8 = joinBytes(header, new Uint8Array(32).fill(seed));
    const pair = await subtle.importKey("pkcs8", pkcs8, "Ed25519", true, ["sign"]);
    const { x = "" } = await subtle.exportKey("jwk", pair);
    assert.notEqual(await publicKeyFrom(Buffer.from(x, "base64url")), null);
  }
});
