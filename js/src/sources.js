// What the signatures of one document are checked against, with the work that they share.

/** @import { Anchor } from "./anchor.js" */
/** @import { BrokenRule } from "./broken-rule.js" */
/** @import { Entry } from "./entry.js" */
/** @import { Log } from "./forks.js" */
/** @import { Keys } from "./keys.js" */
/** @import { Policy } from "./policy.js" */
/** @import { ExaminedProof } from "./proof.js" */
/** @import { Stated } from "./signature-block.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { attempt } from "./broken-rule.js";
import { toHex } from "./bytes.js";
import { searchLog } from "./log-search.js";
import { remembered } from "./memory.js";
import { pairOf } from "./retractions.js";
import { SignatureLogging } from "./signature-logging.js";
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
  /** @type {Map<string, Promise<{ logging: SignatureLogging, broken: BrokenRule | void }>>} */
  #loggings = new Map();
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
   * Worked out once for all the copies of a signature, or a file with many copies and many proofs
   * would take their product in time.
   * @param {Stated} signature
   * @param {SigningKey} key The one that made it.
   */
  loggingOf(signature, key) {
    const pair = pairOf({ fingerprint: key.fingerprint, digest: signature.digest });
    return remembered(this.#loggings, `${pair} ${toHex(signature.bytes)}`, async () => {
      const proofs = this.#proofs.get(pair) ?? [];
      const anchors = this.#anchors.get(pair) ?? [];
      const logging = new SignatureLogging(signature, key, this);
      const broken = await attempt(() => logging.establish(pair, { proofs, anchors }));
      return { logging, broken };
    });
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
    remembered(groups, pairOf(item.entry), () => []).push(item);
  }
  return groups;
}
