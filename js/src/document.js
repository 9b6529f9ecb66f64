// Takes a document through its own rules, and collects the signatures in it at any depth.

/** @import { Kind } from "../types.js" */
/** @import { Json, JsonObject } from "./json.js" */
/** @import { Own } from "./own-rules.js" */
/** @import { Stated } from "./signature-block.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { about, notValid, undecided } from "./broken-rule.js";
import { isObject } from "./json.js";
import { kindOf, looksSigned } from "./kind.js";
import { checkOwnRules, isCreation } from "./own-rules.js";
import { describePlace, placeWithin } from "./place.js";
import { isGivenOtherThan } from "./record.js";
import { SearchBudget } from "./search-budget.js";

/** @typedef {Stated & { place: string, kind: Kind, content: string | null }} Collected */

/**
 * For each kind, its block, and the members that are signed or follow from what is. An event and a
 * bundle sign every member but their blocks.
 * @type {Record<Kind, { block?: string, covered?: string[], notSearched?: string[] }>}
 */
const LAYOUTS = {
  record: {
    block: "receipt",
    covered: ["canonical_record", "canonical_sha256", "pith_number", "short_pith_number"],
    notSearched: ["canonical_record"],
  },
  event: { block: "signature" },
  bundle: { block: "bundle_signature", notSearched: ["canonical_record", "state"] },
  "integrity event": { covered: ["payload", "payload_sha256", "signature_b64"] },
  "detached receipt": { covered: ["canonical_sha256", "signature_b64"] },
  "bare signature": { covered: ["canonical_sha256", "signature_b64"] },
};

export class DocumentWalk {
  /** @type {Collected[]} */
  signatures = [];
  /** @type {string[]} */
  unchecked = [];
  /** @type {string[]} */
  notSigned = [];
  /** @type {import("./broken-rule.js").BrokenRule[]} Those that do not end the walk. */
  problems = [];
  #keys;
  #budget = new SearchBudget();

  /** @param {SigningKey[]} keys Those in use. */
  constructor(keys) {
    this.#keys = keys;
  }

  /**
   * @param {Json} document
   * @param {string} place
   * @param {boolean} isCovered Whether a signature further out covers all of it.
   * @returns {Promise<Own & { kind: Kind }>}
   */
  async visit(document, place, isCovered) {
    const kind = kindOf(document);
    if (!isObject(document) || !kind) {
      const rule = isObject(document) ? "kind-one" : "kind-object";
      throw notValid(rule, `${describePlace(place)} is not an object of one kind`);
    }
    const own = await about(describePlace(place), () => checkOwnRules(document, kind, this.#keys));
    if (own.stated) {
      this.signatures.push({ ...own.stated, place, kind, content: own.content });
    } else {
      this.unchecked.push(place);
    }
    const isUnproven = kind === "integrity event" && own.content === null;
    if (isUnproven) {
      const message = `${describePlace(place)} has no payload that hashes to what was signed`;
      this.problems.push(undecided("integrity-payload", message));
    }
    const { block, covered } = LAYOUTS[kind];
    for (const [name, member] of document) {
      const isOwn = name !== block && (covered?.includes(name) ?? true);
      const isSigned = isOwn && own.stated !== null && !isUnproven;
      const inner = {
        name,
        member,
        place: placeWithin(place, name),
        isCovered: isCovered || isSigned,
      };
      await this.#visitMember(document, kind, inner);
    }
    return { ...own, kind };
  }

  /**
   * @param {JsonObject} document
   * @param {Kind} kind
   * @param {{ name: string, member: Json, place: string, isCovered: boolean }} inner
   */
  async #visitMember(document, kind, { name, member, place, isCovered }) {
    if (kind === "event" && name === "payload" && isCreation(document)) {
      const { pithNumber = null } = await this.visit(member, place, isCovered);
      if (isGivenOtherThan(document.get("subject_pith_number"), pithNumber)) {
        throw notValid("event-subject", `${describePlace(place)} is not its event's subject`);
      }
    } else if (kind === "bundle" && name === "events" && Array.isArray(member)) {
      for (const [position, event] of member.entries()) {
        await this.visit(event, placeWithin(place, position), isCovered);
      }
    } else if (name === LAYOUTS[kind].block) {
      this.#passOver(place, isCovered);
    } else if (!LAYOUTS[kind].notSearched?.includes(name)) {
      await this.#search(member, place, isCovered);
    }
  }

  /**
   * @param {Json} value
   * @param {string} place
   * @param {boolean} isCovered
   */
  async #search(value, place, isCovered) {
    if (!this.#budget.admits(value)) {
      this.#passOver(place, isCovered);
    } else if (isObject(value) && looksSigned(value)) {
      await this.visit(value, place, isCovered);
    } else if (isObject(value) || Array.isArray(value)) {
      for (const [name, child] of value.entries()) {
        await this.#search(child, placeWithin(place, name), isCovered);
      }
    }
  }

  /**
   * @param {string} place
   * @param {boolean} isCovered
   */
  #passOver(place, isCovered) {
    if (!isCovered) {
      this.notSigned.push(place);
    }
  }
}
