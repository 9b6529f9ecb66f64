// What the proofs, the log and the witnesses show about one signature.

/** @import { Anchor } from "./anchor.js" */
/** @import { ExaminedProof, Inclusion } from "./proof.js" */
/** @import { Stated } from "./signature-block.js" */
/** @import { SigningKey } from "./signing-key.js" */
/** @import { Sources } from "./sources.js" */

import { notValid, undecided } from "./broken-rule.js";
import { toHex } from "./bytes.js";
import { isLogKey } from "./checkpoint.js";
import { cosigningOf } from "./cosignatures.js";
import { recordsSignature } from "./entry.js";
import { leafHash } from "./merkle.js";
import { whyOfNoUse } from "./signature-proof.js";
import { ascending } from "./time.js";

export class SignatureLogging {
  /** @type {Inclusion | null} The earliest of the entries that show it to be logged. */
  earliest = null;
  /** @type {{ lastTime: bigint | null } | null} Set if the log was asked, and lacks it. */
  absence = null;
  /** @type {bigint | null} */
  witnessedAt = null;
  /** @type {import("../types.js").Claim[]} */
  claims = [];
  /** @type {Set<string>} Why some proofs are of no use. */
  useless = new Set();
  /** @type {Set<string>} The same, without the proofs that serve for their cosignatures. */
  warnings = new Set();
  #signature;
  #key;
  #sources;
  /** @type {Map<string, Inclusion>} By position. */
  #logged = new Map();
  /** @type {{ position: string, time: bigint }[]} */
  #cosigned = [];

  /**
   * @param {Stated} signature
   * @param {SigningKey} key The one that made it.
   * @param {Sources} sources
   */
  constructor(signature, key, sources) {
    this.#signature = signature;
    this.#key = key;
    this.#sources = sources;
  }

  /**
   * Throws the first rule that is broken.
   * @param {string} pair
   * @param {{ proofs: ExaminedProof[], anchors: Anchor[] }} given Those that are for the signature.
   */
  async establish(pair, { proofs, anchors }) {
    if (!anchors.every(({ entry }) => recordsSignature(entry, this.#signature.bytes))) {
      throw notValid("anchor-signature", "an anchor's entry is not the entry of its signature");
    }
    this.claims = anchors.flatMap(({ claims }) => claims);
    for (const proof of proofs) {
      this.#weigh(proof, await this.#witnessedTimeOf(proof));
    }
    await this.#askLog(pair);
    await this.#askWitnesses();
  }

  /** @param {ExaminedProof} proof */
  async #witnessedTimeOf({ checkpoint, signer }) {
    const { policy } = this.#sources;
    const cosigning = policy && (await cosigningOf(checkpoint, policy));
    if (cosigning?.isForged) {
      throw notValid("witnessed-forged", "its proof has a forged cosignature");
    }
    return cosigning && isLogKey(signer) ? cosigning.time : null;
  }

  /**
   * @param {Inclusion} proof
   * @param {bigint | null} time Its witnessed time.
   */
  #weigh(proof, time) {
    const why = whyOfNoUse(proof, this.#signature, this.#key);
    const position = `${proof.index} ${toHex(proof.entry.bytes)}`;
    if (time !== null) {
      this.#cosigned.push({ position, time });
    }
    if (why === null) {
      this.#logged.set(position, proof);
      this.earliest = this.earliest && isEarlier(this.earliest, proof) ? this.earliest : proof;
      return;
    }
    this.useless.add(why);
    if (time === null) {
      this.warnings.add(`a proof is of no use: ${why}`);
    }
  }

  /** @param {string} pair */
  async #askLog(pair) {
    const { log } = this.#sources;
    const cutoff = this.#key.cutoff?.head;
    if (!log || (cutoff && (this.earliest || log.tiles.head.size < cutoff.size))) {
      return;
    }
    const { found, lastTime } = await this.#sources.searchOf(log);
    const first = found.get(pair)?.find(({ index }) => this.#key.countsAt(index));
    if (first) {
      const head = cutoff ?? log.tiles.head;
      await log.tiles.prove(await leafHash(first.entry.bytes), first.index, head);
      this.#weigh({ ...first, head, signer: log.signer, leadsToRoot: true }, null);
    } else if (!this.earliest) {
      this.absence = { lastTime };
    } else if (lastTime !== null && lastTime > this.earliest.entry.time) {
      throw undecided("ask-disowned", "a proof shows that it is logged, and yet the log lacks it");
    }
  }

  async #askWitnesses() {
    const { policy, witnessedList } = this.#sources;
    if (!this.earliest || !policy || policy.quorum === "none") {
      return;
    }
    const cosigned = this.#cosigned.filter(({ position }) => this.#logged.has(position));
    const times = cosigned.map(({ time }) => time);
    for (const proof of this.#logged.values()) {
      const time = witnessedList && (await witnessedList.timeOf(proof));
      if (time !== null) {
        times.push(time);
      }
    }
    if (times.length === 0) {
      throw undecided("witnessed-entry", "no quorum of witnesses is shown to have seen its entry");
    }
    this.witnessedAt = times.sort(ascending)[0];
  }
}

/**
 * @param {Inclusion} left
 * @param {Inclusion} right
 */
function isEarlier(left, right) {
  const isSameTime = left.entry.time === right.entry.time;
  return isSameTime ? left.index < right.index : left.entry.time < right.entry.time;
}
