// One entry of the log.

import { unreadable } from "./broken-rule.js";
import { bigEndian, toHex } from "./bytes.js";
import { YEAR_9999 } from "./time.js";

export const ENTRY_LENGTH = 122;
/** @type {Entry["kind"][]} */
const ENTRY_KINDS = ["receipt", "event", "bundle", "statement", "adopted"];

/**
 * @typedef {object} Entry
 * @property {Uint8Array} bytes
 * @property {"receipt" | "event" | "bundle" | "statement" | "adopted"} kind
 * @property {bigint} time
 * @property {string} fingerprint
 * @property {string} digest
 * @property {Uint8Array} signature
 */

/**
 * @param {Uint8Array} bytes
 * @returns {Entry}
 */
export function readEntry(bytes) {
  const kind = ENTRY_KINDS[bytes[1] - 1];
  if (bytes.length !== ENTRY_LENGTH || bytes[0] !== 1 || !kind) {
    throw unreadable("entry-form", "an entry has an unknown length, version or kind");
  }
  const time = bigEndian(bytes.subarray(2, 10));
  if (time >= YEAR_9999) {
    throw unreadable("entry-time", "an entry is dated after the year 9998");
  }
  return {
    bytes,
    kind,
    time,
    fingerprint: toHex(bytes.subarray(10, 26)),
    digest: toHex(bytes.subarray(26, 58)),
    signature: bytes.subarray(58),
  };
}

/**
 * Whether an entry records this signature of a document.
 * @param {Entry} entry
 * @param {Uint8Array} signature
 */
export function recordsSignature(entry, signature) {
  return entry.kind !== "statement" && toHex(entry.signature) === toHex(signature);
}
