// JSON values as the formats see them. Objects are Maps, so no name is special to JavaScript, and
// numbers are their canonical text, so `1.0` stays apart from `1`.

export class JsonNumber {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** @typedef {null | boolean | string | JsonNumber | JsonArray | JsonObject} Json */
/** @typedef {Json[]} JsonArray */
/** @typedef {Map<string, Json>} JsonObject */

/**
 * @param {Json | undefined} value
 * @returns {value is JsonObject}
 */
export function isObject(value) {
  return value instanceof Map;
}

/**
 * @param {Json | undefined} value
 * @param {string[]} names
 * @returns {value is JsonObject}
 */
export function hasExactly(value, names) {
  return isObject(value) && value.size === names.length && names.every((name) => value.has(name));
}

/**
 * The value at the end of a path, or undefined if that is missing or null.
 * @param {Json | undefined} value
 * @param {string[]} path
 */
export function given(value, ...path) {
  let reached = value;
  for (const name of path) {
    reached = isObject(reached) ? reached.get(name) : undefined;
  }
  return reached ?? undefined;
}

/**
 * @param {JsonObject} object
 * @param {string[]} names
 * @returns {JsonObject}
 */
export function without(object, names) {
  return new Map([...object].filter(([name]) => !names.includes(name)));
}

/**
 * @param {Json | undefined} value
 * @returns {JsonArray} No items, unless the value is an array.
 */
export function itemsOf(value) {
  return Array.isArray(value) ? value : [];
}
