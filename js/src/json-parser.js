// Reads JSON strictly. `JSON.parse` would accept a repeated name, and round a long integer.

/** @import { Text } from "../types.js" */
/** @import { Json, JsonArray, JsonObject } from "./json.js" */

import { unreadable } from "./broken-rule.js";
import { canonicalDouble } from "./canonical.js";
import { JsonNumber } from "./json.js";
import { decodeText, hasLoneSurrogate, quote } from "./text.js";

const DEEPEST_NESTING = 128;
const MOST_DIGITS = 4300;
const NUMBER_TOKEN = /-?(0|[1-9][0-9]*)(?:\.([0-9]+))?(?:[eE][+-]?([0-9]+))?/y;
const LITERALS = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
]);

/**
 * @param {Text} input
 * @returns {Json}
 */
export function parseJson(input) {
  return new JsonParser(decodeText(input, "json-syntax")).whole();
}

class JsonParser {
  #text;
  #offset = 0;

  /** @param {string} text */
  constructor(text) {
    this.#text = text;
  }

  whole() {
    const value = this.#value(0);
    if (this.#peek() !== undefined) {
      throw this.#broken("json-syntax", "there is more after the JSON value");
    }
    return value;
  }

  /**
   * @param {number} depth How many arrays and objects are around the value.
   * @returns {Json}
   */
  #value(depth) {
    const first = this.#peek();
    if (first === '"') {
      return this.#string();
    }
    if (first !== "{" && first !== "[") {
      return this.#number() ?? this.#literal();
    }
    if (depth === DEEPEST_NESTING) {
      throw this.#broken("json-depth", `the JSON is nested over ${DEEPEST_NESTING} deep`);
    }
    this.#offset += 1;
    return first === "{" ? this.#object(depth + 1) : this.#array(depth + 1);
  }

  /** @param {number} depth */
  #object(depth) {
    /** @type {JsonObject} */
    const members = new Map();
    if (this.#take("}")) {
      return members;
    }
    do {
      const name = this.#string();
      if (members.has(name)) {
        throw this.#broken("json-repeat", `the member ${quote(name)} comes twice`);
      }
      this.#expect(":");
      members.set(name, this.#value(depth));
    } while (this.#take(","));
    this.#expect("}");
    return members;
  }

  /** @param {number} depth */
  #array(depth) {
    /** @type {JsonArray} */
    const items = [];
    if (this.#take("]")) {
      return items;
    }
    do {
      items.push(this.#value(depth));
    } while (this.#take(","));
    this.#expect("]");
    return items;
  }

  #string() {
    this.#expect('"');
    let end = this.#offset;
    while (end < this.#text.length && this.#text[end] !== '"') {
      end += this.#text[end] === "\\" ? 2 : 1;
    }
    /** @type {string} */
    let string;
    try {
      // On one string the engine's parser loses nothing, and it knows the escapes.
      string = JSON.parse(this.#text.slice(this.#offset - 1, end + 1));
    } catch {
      throw this.#broken("json-syntax", "a string is misspelt, or has no end");
    }
    if (hasLoneSurrogate(string)) {
      throw this.#broken("json-surrogate", "a string has half of a surrogate pair");
    }
    this.#offset = end + 1;
    return string;
  }

  #number() {
    NUMBER_TOKEN.lastIndex = this.#offset;
    const match = NUMBER_TOKEN.exec(this.#text);
    if (!match) {
      return null;
    }
    const [token, whole, fraction = "", exponent = ""] = match;
    if (whole.length + fraction.length + exponent.length > MOST_DIGITS) {
      throw this.#broken("json-range", `a number has over ${MOST_DIGITS} digits`);
    }
    const isInteger = fraction === "" && exponent === "";
    if (!isInteger && !Number.isFinite(Number(token))) {
      throw this.#broken("json-range", "a number is too large for a double");
    }
    this.#offset += token.length;
    if (isInteger) {
      return new JsonNumber(token === "-0" ? "0" : token);
    }
    return new JsonNumber(canonicalDouble(Number(token)));
  }

  #literal() {
    for (const [word, value] of LITERALS) {
      if (this.#text.startsWith(word, this.#offset)) {
        this.#offset += word.length;
        return value;
      }
    }
    throw this.#broken("json-syntax", "a JSON value is missing");
  }

  /** @param {string} character */
  #expect(character) {
    if (!this.#take(character)) {
      throw this.#broken("json-syntax", `the JSON lacks a ${character}`);
    }
  }

  /** @param {string} character */
  #take(character) {
    const isNext = this.#peek() === character;
    if (isNext) {
      this.#offset += 1;
    }
    return isNext;
  }

  /** @returns {string | undefined} The next character that is not JSON's white space. */
  #peek() {
    let next = this.#text[this.#offset];
    while (next === " " || next === "\n" || next === "\r" || next === "\t") {
      this.#offset += 1;
      next = this.#text[this.#offset];
    }
    return next;
  }

  /**
   * @param {string} rule
   * @param {string} message
   */
  #broken(rule, message) {
    const line = this.#text.slice(0, this.#offset).replace(/[^\n]+/g, "").length + 1;
    return unreadable(rule, `${message}, on line ${line}`);
  }
}
