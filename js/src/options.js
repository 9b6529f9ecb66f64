// Checks the caller's arguments. A misspelt option is refused, since ignoring it could drop a check.

/** @import { Options } from "../types.js" */

import { unreadable } from "./broken-rule.js";
import { quote } from "./text.js";
import { parseClaimedTime } from "./time.js";

const TEXT_OR_BYTES = "a string or a Uint8Array, and not parsed JSON";

/** @type {Map<string, [wanted: string, fits: (value: unknown) => boolean]>} */
const OPTION_TYPES = new Map([
  ["keys", [TEXT_OR_BYTES, isText]],
  ["trust", ["a string", (value) => typeof value === "string"]],
  ["proofs", ["an array of strings or Uint8Arrays", (value) => isArrayOf(value, isText)]],
  ["log", ["a function that reads a file", (value) => typeof value === "function"]],
  ["requireLogged", ["a boolean", (value) => typeof value === "boolean"]],
  ["policy", [TEXT_OR_BYTES, isText]],
  ["anchors", ["an array of Uint8Arrays", (value) => isArrayOf(value, isBytes)]],
  ["raw", ["a Uint8Array", isBytes]],
  [
    "maxAge",
    ["a whole number of seconds", (value) => Number.isSafeInteger(value) && Number(value) >= 0],
  ],
  ["freshness", [TEXT_OR_BYTES, isText]],
  ["now", ["a Date, or a time in RFC 3339", (value) => instantOf(value) !== null]],
]);

/**
 * @param {unknown} text
 * @param {unknown} options
 */
export function checkArguments(text, options) {
  if (!isText(text)) {
    throw unreadable("options", `the document must be ${TEXT_OR_BYTES}`);
  }
  if (typeof options !== "object" || options === null) {
    throw unreadable("options", "the options must be an object");
  }
  for (const [name, value] of Object.entries(options)) {
    const type = OPTION_TYPES.get(name);
    if (!type) {
      throw unreadable("options", `there is no option ${quote(name)}`);
    }
    const [wanted, fits] = type;
    if (value !== undefined && !fits(value)) {
      throw unreadable("options", `the option ${name} must be ${wanted}`);
    }
  }
}

/**
 * The maximum age and the time now, in microseconds. Nothing else reads the clock.
 * @param {Options} options
 */
export function ageLimitOf({ maxAge, now }) {
  if (maxAge === undefined) {
    return null;
  }
  return { maxAge: BigInt(maxAge) * 1_000_000n, now: instantOf(now) ?? BigInt(Date.now()) * 1000n };
}

/** @param {unknown} value */
function instantOf(value) {
  return parseClaimedTime(value instanceof Date ? value.toJSON() : value);
}

/** @param {unknown} value */
function isText(value) {
  return typeof value === "string" || isBytes(value);
}

/** @param {unknown} value */
function isBytes(value) {
  return value instanceof Uint8Array;
}

/**
 * @param {unknown} value
 * @param {(item: unknown) => boolean} fits
 */
function isArrayOf(value, fits) {
  return Array.isArray(value) && Array.from(value).every(fits);
}
