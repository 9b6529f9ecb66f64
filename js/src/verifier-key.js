// The named keys of signed notes: a log's, and a witness's.

/** @import { PublicKey } from "./ed25519.js" */

import { unreadable } from "./broken-rule.js";
import { fromBase64, joinBytes, toBase64, utf8 } from "./bytes.js";
import { publicKeyFrom } from "./ed25519.js";
import { sha256 } from "./engine.js";
import { quote } from "./text.js";

export const LOG_KEY_TYPE = 1;
export const WITNESS_KEY_TYPE = 4;
const LONGEST_KEY_NAME = 255;

/** @typedef {{ name: string, keyHash: string, publicKey: PublicKey, text: string }} VerifierKey */

/**
 * @param {string} origin
 * @param {PublicKey} publicKey
 */
export function logVerifierKey(origin, publicKey) {
  return verifierKeyOf(origin, LOG_KEY_TYPE, publicKey);
}

/**
 * @param {string} text
 * @param {number} type
 */
export async function readVerifierKey(text, type) {
  const [, name, keyHash, base64] = /^([^+]+)\+([0-9a-fA-F]{8})\+(.*)$/s.exec(text) ?? [];
  const bytes = fromBase64(base64);
  const publicKey = bytes?.[0] === type ? await publicKeyFrom(bytes.subarray(1)) : null;
  if (!publicKey || /\p{White_Space}/u.test(name) || utf8(name).length > LONGEST_KEY_NAME) {
    throw unreadable(
      "policy-keys",
      `${quote(text)} is not an Ed25519 verifier key of type ${type}`,
    );
  }
  const key = await verifierKeyOf(name, type, publicKey);
  if (key.keyHash !== keyHash.toLowerCase()) {
    throw unreadable("policy-keys", `the key of ${quote(name)} has the wrong key hash`);
  }
  return key;
}

/**
 * @param {string} name
 * @param {number} type
 * @param {PublicKey} publicKey
 * @returns {Promise<VerifierKey>}
 */
async function verifierKeyOf(name, type, publicKey) {
  const typed = joinBytes([type], publicKey.bytes);
  const hash = await sha256(joinBytes(utf8(`${name}\n`), typed));
  const keyHash = hash.slice(0, 8);
  return { name, keyHash, publicKey, text: `${name}+${keyHash}+${toBase64(typed)}` };
}
