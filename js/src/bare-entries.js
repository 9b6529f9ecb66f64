// Keys that come with no history, as Pith publishes its own.

/** @import { Json } from "./json.js" */

import { unreadable } from "./broken-rule.js";
import { parsePublicKey } from "./ed25519.js";
import { given, isObject } from "./json.js";
import { spellingsOf } from "./key-listing.js";
import { SigningKey } from "./signing-key.js";
import { parseClaimedTime } from "./time.js";
import { parseKeyId } from "./values.js";

/** @param {Json[]} entries */
export async function readBareEntries(entries) {
  if (entries.length === 0) {
    throw unreadable("keys-form", "there is no key");
  }
  const keys = [];
  for (const entry of entries) {
    keys.push(await readBareEntry(entry));
  }
  const ids = new Set(keys.map((key) => key.id));
  const publicKeys = new Set(keys.map((key) => key.publicKey.hex));
  if (ids.size < keys.length || publicKeys.size < keys.length) {
    throw unreadable("bare-entry-repeat", "two entries have one id, or one key");
  }
  return keys;
}

/** @param {Json} entry */
async function readBareEntry(entry) {
  if (!isObject(entry)) {
    throw unreadable("keys-form", "this is neither a key document nor a key entry");
  }
  const id = parseKeyId(entry.get("key_id"));
  const publicKey = await parsePublicKey(entry.get("public_key_b64"));
  if (id === null || !publicKey) {
    throw unreadable("bare-entry-members", "an entry lacks a usable key_id or public_key_b64");
  }
  for (const [name, expected] of Object.entries(spellingsOf(publicKey))) {
    if (entry.has(name) && entry.get(name) !== expected) {
      throw unreadable("bare-entry-derived", `the ${name} of ${id} does not fit its key`);
    }
  }
  const status = entry.get("status");
  if (status === "revoked" || status === "cancelled") {
    throw unreadable("bare-entry-status", `${id} is ${status}; give the whole key document`);
  }
  const key = new SigningKey({ id, publicKey });
  key.status = "active";
  key.activatesAt = readWindowBound(entry, "activates_at");
  key.rotatesAt = readWindowBound(entry, "rotates_at");
  return key;
}

/**
 * @param {Json} entry
 * @param {string} name
 */
function readWindowBound(entry, name) {
  const value = given(entry, name);
  const time = parseClaimedTime(value);
  if (value !== undefined && time === null) {
    throw unreadable("bare-entry-members", `an entry's ${name} is not a time`);
  }
  return time;
}
