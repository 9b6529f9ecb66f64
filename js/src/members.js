// Reads an object that has a fixed set of members, each with one spelling.

/** @import { BrokenRule } from "./broken-rule.js" */
/** @import { Json } from "./json.js" */

import { hasExactly } from "./json.js";

export class Members {
  #object;
  #refuse;

  /**
   * @param {Json | undefined} value
   * @param {string[]} names
   * @param {(message: string) => BrokenRule} refuse
   */
  constructor(value, names, refuse) {
    if (!hasExactly(value, names)) {
      throw refuse(`an object must have exactly the members ${names.join(", ")}`);
    }
    this.#object = value;
    this.#refuse = refuse;
  }

  /** @param {string} name */
  get(name) {
    return this.#object.get(name) ?? null;
  }

  /**
   * @template T
   * @param {string} name
   * @param {(value: Json) => T | null} parse
   */
  read(name, parse) {
    return this.#spelt(name, parse(this.get(name)));
  }

  /** @param {string} name */
  text(name) {
    return this.read(name, (value) => (typeof value === "string" ? value : null));
  }

  /** @param {string} name */
  list(name) {
    return this.read(name, (value) => (Array.isArray(value) ? value : null));
  }

  /**
   * @template T
   * @param {string} name
   * @param {(value: Json) => T | null} parse
   */
  listOf(name, parse) {
    return this.list(name).map((item) => this.#spelt(name, parse(item)));
  }

  /**
   * @template T
   * @param {string} name
   * @param {T | null} parsed
   */
  #spelt(name, parsed) {
    if (parsed === null) {
      throw this.#refuse(`the member ${name} is misspelt`);
    }
    return parsed;
  }
}
