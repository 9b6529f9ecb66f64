// The members of a key document that follow from its history, and so must agree with it.

/** @import { PublicKey } from "./ed25519.js" */
/** @import { History } from "./history.js" */
/** @import { Json } from "./json.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { notValid } from "./broken-rule.js";
import { base32Start, toBase64 } from "./bytes.js";
import { isObject } from "./json.js";
import { formatTime } from "./time.js";
import { parseInteger } from "./values.js";

/**
 * @param {Json} document
 * @param {History} history
 */
export function checkKeyListing(document, history) {
  const untrusted = history.keys.filter(isUntrusted);
  const trusted = history.keys.filter((key) => !isUntrusted(key));
  const derived = {
    ...pithEntryOf(history.active),
    origin: history.origin,
    keys: trusted.map(listingOf),
    untrusted_keys: untrusted.map(listingOf),
    log: { verifier_key: history.logKeys[0].text },
  };
  for (const [name, expected] of Object.entries(derived)) {
    if (!agrees(document, { [name]: expected })) {
      throw notValid("keys-derived", `the member ${name} is not what the history gives`);
    }
  }
}

/** @param {PublicKey} key */
export function spellingsOf(key) {
  return {
    algorithm: "ed25519",
    format: "raw",
    public_key_b64: toBase64(key.bytes),
    public_key_hex: key.hex,
    fingerprint_sha256_b32_first128bits: base32Start(key.hash),
    fingerprint_sha256_hex: key.fingerprint,
  };
}

/** @param {SigningKey} key */
function isUntrusted(key) {
  return key.status === "revoked" || key.status === "cancelled";
}

/** @param {SigningKey} key */
function pithEntryOf(key) {
  return { key_id: key.id, ...spellingsOf(key.publicKey), rotates_at: formatTime(key.rotatesAt) };
}

/** @param {SigningKey} key */
function listingOf(key) {
  const listing = {
    ...pithEntryOf(key),
    status: key.status,
    activates_at: formatTime(key.activatesAt),
  };
  if (!key.cutoff) {
    return listing;
  }
  return {
    ...listing,
    cutoff: { key_id: key.id, log: key.cutoff.head, reason: key.cutoff.reason },
  };
}

/**
 * Members that are not expected are ignored, at any depth.
 * @param {Json | undefined} value
 * @param {unknown} expected
 * @returns {boolean}
 */
function agrees(value, expected) {
  if (Array.isArray(expected)) {
    const isAsLong = Array.isArray(value) && value.length === expected.length;
    return isAsLong && expected.every((item, position) => agrees(value[position], item));
  }
  if (typeof expected === "object" && expected !== null) {
    const members = Object.entries(expected);
    return isObject(value) && members.every(([name, member]) => agrees(value.get(name), member));
  }
  return (typeof expected === "bigint" ? parseInteger(value) : value) === expected;
}
