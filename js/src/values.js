// The spellings of small values. Each function returns null for a value that is misspelt.

import { base32StartToHex } from "./bytes.js";
import { JsonNumber } from "./json.js";
import { trimAround } from "./text.js";

/** @param {unknown} value */
export function parseHash(value) {
  return matching(value, /^[0-9a-f]{64}$/);
}

/** @param {unknown} value */
export function parseFingerprint(value) {
  return matching(value, /^[0-9a-f]{32}$/);
}

/** @param {unknown} value */
export function parseKeyId(value) {
  return matching(value, /^[\w.:-]{1,64}$/);
}

/** @param {unknown} value */
export function parseOrigin(value) {
  const origin = matching(value, /^[\w.:/~-]{1,200}$/);
  return origin?.includes("://") || origin?.endsWith("/") ? null : origin;
}

/** @param {unknown} value */
export function parseLooseDigest(value) {
  if (typeof value !== "string") {
    return null;
  }
  const match = /^(?:sha256:)?([0-9a-f]{64})$/i.exec(trimAround(value));
  return match && match[1].toLowerCase();
}

/** @param {unknown} value */
export function parseLooseFingerprint(value) {
  if (typeof value !== "string") {
    return null;
  }
  const characters = trimAround(value).replace(/[: -]/g, "");
  if (/^[a-z2-7]{26}$/i.test(characters)) {
    return base32StartToHex(characters.toUpperCase());
  }
  return /^[0-9a-f]{32}$/i.test(characters) ? characters.toLowerCase() : null;
}

/** @param {unknown} value A JSON value. */
export function parseInteger(value) {
  return value instanceof JsonNumber ? decimalBelow(value.text, 2n ** 64n) : null;
}

/** @param {unknown} text A size or an index, in a checkpoint, a proof or a list. */
export function parseDecimal(text) {
  return decimalBelow(text, 2n ** 62n);
}

/** @param {unknown} value Why a key was revoked, or a signature retracted. */
export function parseReason(value) {
  return matching(value, /^.{1,500}$/su);
}

/**
 * @param {unknown} text
 * @param {bigint} bound
 */
function decimalBelow(text, bound) {
  const digits = matching(text, /^(?:0|[1-9][0-9]{0,19})$/);
  return digits !== null && BigInt(digits) < bound ? BigInt(digits) : null;
}

/**
 * @param {unknown} value
 * @param {RegExp} pattern
 */
function matching(value, pattern) {
  return typeof value === "string" && pattern.test(value) ? value : null;
}
