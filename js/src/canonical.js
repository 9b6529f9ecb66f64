// Canonical JSON, which is Python's spelling and not that of RFC 8785.

/** @import { Json } from "./json.js" */

import { JsonNumber } from "./json.js";

/** @param {Json} value */
export function canonical(value) {
  /** @type {string[]} */
  const pieces = [];
  writeCanonical(value, pieces);
  return pieces.join("");
}

/**
 * Whether two values have one canonical JSON. A missing value is equal only to a missing one.
 * @param {Json | undefined} left
 * @param {Json | undefined} right
 * @returns {boolean}
 */
export function areEqual(left, right) {
  // Walking the two takes no longer than the smaller is long, however often the larger is compared.
  if (left instanceof JsonNumber && right instanceof JsonNumber) {
    return left.text === right.text;
  }
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, at) => areEqual(item, right[at]));
  }
  if (left instanceof Map && right instanceof Map && left.size === right.size) {
    return [...left].every(([name, member]) => areEqual(member, right.get(name)));
  }
  return left === right;
}

/** @param {number} double A finite one. */
export function canonicalDouble(double) {
  const magnitude = Math.abs(double);
  const sign = double < 0 || Object.is(double, -0) ? "-" : "";
  // JavaScript picks the same digits as Python, and only lays them out differently.
  if (magnitude === 0 || (magnitude >= 1e-4 && magnitude < 1e16)) {
    return `${sign}${magnitude}${Number.isInteger(magnitude) ? ".0" : ""}`;
  }
  return sign + magnitude.toExponential().replace(/(e[+-])(\d)$/, "$10$2");
}

/**
 * @param {Json} value
 * @param {string[]} pieces
 */
function writeCanonical(value, pieces) {
  if (value instanceof JsonNumber) {
    pieces.push(value.text);
  } else if (Array.isArray(value)) {
    pieces.push("[");
    for (const [position, item] of value.entries()) {
      pieces.push(position === 0 ? "" : ",");
      writeCanonical(item, pieces);
    }
    pieces.push("]");
  } else if (value instanceof Map) {
    const members = [...value].sort(([left], [right]) => byCodePoints(left, right));
    pieces.push("{");
    for (const [position, [name, member]] of members.entries()) {
      pieces.push(`${position === 0 ? "" : ","}${JSON.stringify(name)}:`);
      writeCanonical(member, pieces);
    }
    pieces.push("}");
  } else {
    pieces.push(JSON.stringify(value));
  }
}

/**
 * JavaScript's own order is that of UTF-16, which puts U+10000 before U+FFFF.
 * @param {string} left
 * @param {string} right
 */
function byCodePoints(left, right) {
  let index = 0;
  while (index < left.length && left[index] === right[index]) {
    index += 1;
  }
  return (left.codePointAt(index) ?? -1) - (right.codePointAt(index) ?? -1);
}
