// Which values a search for signatures looks into, and how much of them it may read.

/** @import { Json } from "./json.js" */

import { notValid } from "./broken-rule.js";
import { utf8 } from "./bytes.js";
import { canonical } from "./canonical.js";

const SEARCH_LIMIT = 2 ** 27;
const SEARCH_MARKER = '"signature_b64":';

/** @typedef {{ length: number, hasMarker: boolean }} Measure */

export class SearchBudget {
  #spent = 0;
  /** @type {Map<Json, Measure>} Kept, so that deep nesting is not measured again at each level. */
  #marked = new Map();

  /**
   * Whether a value is to be searched. If so, it is counted.
   * @param {Json} value
   */
  admits(value) {
    const { length, hasMarker } = this.#measure(value);
    this.#spent += hasMarker ? length : 0;
    if (this.#spent > SEARCH_LIMIT) {
      throw notValid("search-limit", "it holds too much to search for signatures");
    }
    return hasMarker;
  }

  /**
   * @param {Json} value
   * @returns {Measure} That of its canonical JSON.
   */
  #measure(value) {
    if (!Array.isArray(value) && !(value instanceof Map)) {
      return { length: utf8Length(canonical(value)), hasMarker: false };
    }
    const known = this.#marked.get(value);
    if (known) {
      return known;
    }
    const count = Array.isArray(value) ? value.length : value.size;
    const whole = { length: "[]".length + Math.max(count - 1, 0), hasMarker: false };
    for (const [name, child] of value.entries()) {
      const label = typeof name === "string" ? `${canonical(name)}:` : "";
      const part = this.#measure(child);
      whole.length += utf8Length(label) + part.length;
      whole.hasMarker ||= part.hasMarker || label.endsWith(SEARCH_MARKER);
    }
    if (whole.hasMarker) {
      this.#marked.set(value, whole);
    }
    return whole;
  }
}

/** @param {string} text */
function utf8Length(text) {
  return /[^ -~]/.test(text) ? utf8(text).length : text.length;
}
