// What the signatures of one document are checked against, with the work that they share.

/** @import { Anchor } from "./anchor.js" */
/** @import { Cosigning } from "./cosignatures.js" */
/** @import { Entry } from "./entry.js" */
/** @import { Log } from "./forks.js" */
/** @import { Keys } from "./keys.js" */
/** @import { Policy } from "./policy.js" */
/** @import { ExaminedProof } from "./proof.js" */

import { cosigningOf } from "./cosignatures.js";
import { searchLog } from "./log-search.js";
import { pairOf } from "./retractions.js";
import { WitnessedList } from "./witnessed-list.js";

/**
 * @typedef {object} InHand
 * @property {Keys} keys Those in use.
 * @property {Log | null} log Null if there is none, or it is set aside.
 * @property {ExaminedProof[]} proofs
 * @property {Anchor[]} anchors
 * @property {Policy | null} policy
 * @property {boolean} requiresLogging
 * @property {boolean} hasLogOrProof
 */

export class Sources {
  #proofs;
  #anchors;
  #digests;
  /** @type {Set<string>} */
  #taken = new Set();
  /** @type {Map<ExaminedProof, Cosigning>} */
  #cosignings = new Map();
  /** @type {ReturnType<typeof searchLog> | null} */
  #search = null;

  /**
   * @param {InHand} inHand
   * @param {Set<string>} digests Those that the document's signatures are over.
   */
  constructor({ keys, log, proofs, anchors, policy, requiresLogging, hasLogOrProof }, digests) {
    this.keys = keys;
    this.log = log;
    this.policy = policy;
    this.requiresLogging = requiresLogging;
    this.hasLogOrProof = hasLogOrProof;
    this.witnessedList =
      log && policy && keys.history && new WitnessedList(log, keys.history, policy);
    this.#proofs = groupByPair(proofs);
    this.#anchors = groupByPair(anchors);
    this.#digests = digests;
  }

  /**
   * The proofs and anchors that are for a signature.
   * @param {string} pair
   */
  takeFor(pair) {
    this.#taken.add(pair);
    return { proofs: this.#proofs.get(pair) ?? [], anchors: this.#anchors.get(pair) ?? [] };
  }

  /**
   * Whether a proof or an anchor has turned out to be for no signature.
   * @param {{ entry: Entry }} item
   */
  isUnrelated({ entry }) {
    return !this.#taken.has(pairOf(entry));
  }

  /** @param {ExaminedProof} proof */
  async cosigningOf(proof) {
    if (!this.policy) {
      return null;
    }
    const cosigning =
      this.#cosignings.get(proof) ?? (await cosigningOf(proof.checkpoint, this.policy));
    this.#cosignings.set(proof, cosigning);
    return cosigning;
  }

  /** @param {Log} log */
  searchOf(log) {
    this.#search ??= searchLog(log, this.#digests);
    return this.#search;
  }
}

/**
 * @template {{ entry: Entry }} T
 * @param {T[]} items
 */
function groupByPair(items) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(pairOf(item.entry)) ?? [];
    group.push(item);
    groups.set(pairOf(item.entry), group);
  }
  return groups;
}
