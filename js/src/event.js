// The rules of an event by itself.

/** @import { JsonObject } from "./json.js" */
/** @import { Stated } from "./signature-block.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { notValid } from "./broken-rule.js";
import { canonical } from "./canonical.js";
import { sha256 } from "./engine.js";
import { given, isObject, without } from "./json.js";
import { readBlock } from "./signature-block.js";
import { parseLooseFingerprint } from "./values.js";

/**
 * @param {JsonObject} event
 * @param {SigningKey[]} keys Those in use.
 * @returns {Promise<{ content: string, digest: string, stated: Stated | null }>} Another signer's
 *   event states no signature of ours.
 */
export async function checkEvent(event, keys) {
  const signer = event.get("signer");
  if (typeof event.get("event_type") !== "string" || !isObject(signer)) {
    throw notValid("event-shape", "it lacks an event_type or a signer");
  }
  const isForeign = isAnotherSigners(event, keys);
  const content = canonical(without(event, ["signature", "content_sha256", "event_id"]));
  const digest = await sha256(content);
  const ids = { content_sha256: digest, event_id: `sha256:${digest}` };
  for (const [name, expected] of Object.entries(ids)) {
    const isChecked = !isForeign || given(event, name) !== undefined;
    if (isChecked && event.get(name) !== expected) {
      throw notValid("event-ids", `it does not hash to its ${name}`);
    }
  }
  if (isForeign) {
    return { content, digest, stated: null };
  }
  const stated = readBlock(event.get("signature"), "event", digest);
  const isSameKey = signer.get("public_key_fingerprint") === stated.fingerprint;
  if (!isSameKey || signer.get("key_id") !== stated.keyId) {
    throw notValid("event-signer", "its signer and its signature name different keys");
  }
  return { content, digest, stated };
}

/**
 * @param {JsonObject} event
 * @param {SigningKey[]} keys
 */
function isAnotherSigners(event, keys) {
  const type = given(event, "signer", "signer_type");
  if (typeof type !== "string" || type === "pith_registry") {
    return false;
  }
  const names = ["signer", "signature"].flatMap((holder) => [
    given(event, holder, "key_id"),
    given(event, holder, "public_key_fingerprint"),
  ]);
  const fingerprints = names.map(parseLooseFingerprint);
  return !keys.some((key) => names.includes(key.id) || fingerprints.includes(key.fingerprint));
}
