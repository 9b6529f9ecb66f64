// Finds the key that made a signature, and asks whether that key was allowed to.

/** @import { Keys } from "./keys.js" */
/** @import { Stated } from "./signature-block.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { notValid, undecided } from "./broken-rule.js";
import { fromHex } from "./bytes.js";
import { verifies } from "./ed25519.js";
import { pairOf } from "./retractions.js";
import { quote } from "./text.js";
import { formatTime } from "./time.js";

/**
 * @param {Stated} signature
 * @param {SigningKey[]} keys
 */
export async function keyThatMade(signature, keys) {
  const { keyId, fingerprint } = signature;
  if (keyId === null) {
    for (const key of keys) {
      if (await hasMade(key, signature)) {
        return key;
      }
    }
    throw undecided("key-bare", "none of the keys made its signature");
  }
  const byFingerprint = keys.find((key) => key.fingerprint === fingerprint);
  if (byFingerprint && byFingerprint.id !== keyId) {
    throw notValid("key-labels", `it calls the key ${byFingerprint.id} ${quote(keyId)}`);
  }
  const key = keys.find(({ id }) => id === keyId);
  const isMade = key !== undefined && (await hasMade(key, signature));
  if (!key || (fingerprint !== null && !byFingerprint)) {
    throw isMade
      ? notValid("key-labels", `it states the wrong fingerprint for ${keyId}`)
      : undecided("key-known", `its key ${quote(keyId)} is not among the keys`);
  }
  if (!isMade) {
    throw notValid("key-signature", `its signature was not made by ${key.id}`);
  }
  return key;
}

/**
 * @param {Stated} signature
 * @param {SigningKey} key The one that made it.
 * @param {Keys} keys
 * @param {boolean} hasLogOrProof
 */
export function checkKeyAllowed({ claimedAt, digest }, key, keys, hasLogOrProof) {
  if (key.status === "cancelled") {
    throw notValid("key-cancelled", `its key ${key.id} was cancelled before it was ever active`);
  }
  if (claimedAt !== null && !key.hasInWindow(claimedAt)) {
    const isLate = key.rotatesAt !== null && claimedAt >= key.rotatesAt;
    if (hasLogOrProof && isLate && key === keys.history?.active) {
      throw undecided(
        "key-pending",
        `it is dated after the rollover of ${key.id}; fetch newer keys`,
      );
    }
    throw notValid("key-window", `${key.id} was not the key at ${formatTime(claimedAt)}`);
  }
  const reason = keys.retractions.pairs.get(pairOf({ fingerprint: key.fingerprint, digest }));
  if (reason !== undefined) {
    throw notValid("key-retracted", `the registry has retracted its signature: ${quote(reason)}`);
  }
}

/**
 * @param {SigningKey} key
 * @param {Stated} signature
 */
function hasMade(key, { bytes, digest }) {
  return verifies(key.publicKey, bytes, fromHex(digest));
}
