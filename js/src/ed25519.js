// Ed25519 under the strict rule. Engines differ on odd encodings, so those never reach one.

import { bigEndian, fromBase64, toHex } from "./bytes.js";
import { engineVerifies, sha256 } from "./engine.js";

const FIELD_PRIME = 2n ** 255n - 19n;
const GROUP_ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
const ORDER_EIGHT_Y = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n;
// The eight points of small order have these five values of y between them.
const SMALL_ORDER_Y = [0n, 1n, FIELD_PRIME - 1n, ORDER_EIGHT_Y, FIELD_PRIME - ORDER_EIGHT_Y];

/**
 * @typedef {object} PublicKey
 * @property {Uint8Array} bytes
 * @property {string} hex
 * @property {string} hash SHA-256 of the bytes.
 * @property {string} fingerprint
 */

/** @param {unknown} base64 */
export async function parsePublicKey(base64) {
  const bytes = fromBase64(base64);
  return bytes && publicKeyFrom(bytes);
}

/**
 * WebCrypto does not say whether bytes are on the curve. If they are not, no signature verifies.
 * @param {Uint8Array} bytes
 * @returns {Promise<PublicKey | null>} Null if the bytes break the rest of `value-public-key`.
 */
export async function publicKeyFrom(bytes) {
  if (bytes.length !== 32 || !isStrictEncoding(bytes)) {
    return null;
  }
  const hash = await sha256(bytes);
  return { bytes, hex: toHex(bytes), hash, fingerprint: hash.slice(0, 32) };
}

/**
 * @param {PublicKey} key
 * @param {Uint8Array} signature Of any length.
 * @param {Uint8Array} message
 */
export async function verifies(key, signature, message) {
  if (signature.length !== 64 || !isStrictEncoding(signature.subarray(0, 32))) {
    return false;
  }
  if (littleEndian(signature.subarray(32)) >= GROUP_ORDER) {
    return false;
  }
  return engineVerifies(key.bytes, signature, message);
}

/** @param {Uint8Array} point */
function isStrictEncoding(point) {
  const y = yOf(point);
  return y < FIELD_PRIME && !SMALL_ORDER_Y.includes(y);
}

/** @param {Uint8Array} point Its top bit is the sign of x. */
function yOf(point) {
  return BigInt.asUintN(255, littleEndian(point));
}

/** @param {Uint8Array} bytes */
function littleEndian(bytes) {
  return bigEndian(Uint8Array.from(bytes).reverse());
}
