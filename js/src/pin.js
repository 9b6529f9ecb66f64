// The one value that a verifier has from a source that it trusts.

/** @import { Keys } from "./keys.js" */

import { undecided, unreadable } from "./broken-rule.js";
import { quote, trimAround } from "./text.js";
import { parseLooseDigest, parseLooseFingerprint } from "./values.js";

/** @typedef {{ kind: "key" | "statement", hex: string }} Pin */

/**
 * @param {string} text
 * @returns {Pin}
 */
export function readPin(text) {
  const fingerprint = parseLooseFingerprint(text);
  if (fingerprint !== null) {
    return { kind: "key", hex: fingerprint };
  }
  const hash = parseLooseDigest(text) ?? parseLooseDigest(trimAround(text).replaceAll(":", ""));
  if (hash === null) {
    throw unreadable("pin-key", `the pin ${quote(text)} is no fingerprint or statement's hash`);
  }
  return { kind: "statement", hex: hash };
}

/**
 * @param {Keys} keys
 * @param {Pin} pin
 */
export function matchesPin(keys, pin) {
  if (pin.kind === "statement") {
    return keys.history?.statements.some(({ hash }) => hash === pin.hex) ?? false;
  }
  const key = keys.signingKeys.find(({ fingerprint }) => fingerprint === pin.hex);
  return key !== undefined && key.status !== "next" && key.status !== "cancelled";
}

/**
 * @param {Keys} keys
 * @param {Pin | null} pin
 * @returns {Keys} Those that the pin vouches for.
 */
export function keysUnderPin(keys, pin) {
  if (!pin) {
    return keys;
  }
  if (!matchesPin(keys, pin)) {
    const rule = keys.history ? `pin-${pin.kind}` : "pin-bare";
    throw undecided(rule, `the keys do not have the pinned ${pin.kind} ${pin.hex}`);
  }
  if (keys.history) {
    return keys;
  }
  return { ...keys, signingKeys: keys.signingKeys.filter((key) => key.fingerprint === pin.hex) };
}
