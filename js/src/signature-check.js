// Takes one signature from its key, through its proofs and the log, to its witnesses.

/** @import { Signature } from "../types.js" */
/** @import { Collected } from "./document.js" */
/** @import { Inclusion } from "./proof.js" */
/** @import { SigningKey } from "./signing-key.js" */
/** @import { Sources } from "./sources.js" */

import { notValid, undecided } from "./broken-rule.js";
import { toHex } from "./bytes.js";
import { isLogKey } from "./checkpoint.js";
import { recordsSignature } from "./entry.js";
import { leafHash } from "./merkle.js";
import { pairOf } from "./retractions.js";
import { checkKeyAllowed, keyThatMade } from "./signature-key.js";
import { NO_USE, whyOfNoUse } from "./signature-proof.js";
import { ascending, formatTime } from "./time.js";

export class SignatureCheck {
  #signature;
  #sources;
  /** @type {Inclusion[]} The proofs that show it to be logged, the earliest first. */
  #logged = [];
  /** @type {Set<string>} Why the other proofs are of no use. */
  #useless = new Set();
  /** @type {{ proof: Inclusion, time: bigint | null }[]} */
  #cosigned = [];
  /** @type {{ lastTime: bigint | null } | null} Set if the log was asked, and lacks it. */
  #absence = null;

  /**
   * @param {Collected} signature
   * @param {Sources} sources
   */
  constructor(signature, sources) {
    this.#signature = signature;
    this.#sources = sources;
    /** @type {Signature} What is known so far, which is still shown if a rule is broken. */
    this.found = {
      verdict: "undecided",
      place: signature.place,
      kind: signature.kind,
      sha256: signature.digest,
      content: signature.content,
      keyId: signature.keyId,
      fingerprint: signature.fingerprint,
      keyStatus: null,
      claimedAt: formatTime(signature.claimedAt),
      logged: null,
      loggedAt: null,
      logIndex: null,
      witnessedAt: null,
      anchors: [],
      warnings: [],
    };
  }

  /** Throws the first rule that the signature breaks. */
  async run() {
    const { keys, hasLogOrProof } = this.#sources;
    const key = await keyThatMade(this.#signature, keys.signingKeys);
    this.found.keyId = key.id;
    this.found.fingerprint = key.fingerprint;
    this.found.keyStatus = key.status;
    const pair = pairOf({ fingerprint: key.fingerprint, digest: this.#signature.digest });
    const { proofs, anchors } = this.#sources.takeFor(pair);
    checkKeyAllowed(this.#signature, key, keys, hasLogOrProof);
    this.#readAnchors(anchors);
    for (const proof of proofs) {
      await this.#readProof(proof, key);
    }
    await this.#askLog(key, pair);
    if (this.#logged.length === 0) {
      this.#judgeUnlogged(key);
    } else {
      await this.#judgeWitnessed();
    }
  }

  /** @param {import("./anchor.js").Anchor[]} anchors */
  #readAnchors(anchors) {
    if (!anchors.every(({ entry }) => recordsSignature(entry, this.#signature.bytes))) {
      throw notValid("anchor-signature", "an anchor's entry is not the entry of its signature");
    }
    this.found.anchors = anchors.flatMap(({ claims }) => claims);
  }

  /**
   * @param {import("./proof.js").ExaminedProof} proof
   * @param {SigningKey} key
   */
  async #readProof(proof, key) {
    const cosigning = await this.#sources.cosigningOf(proof);
    if (cosigning?.isForged) {
      throw notValid("witnessed-forged", "its proof has a forged cosignature");
    }
    const isCosigned = cosigning !== null && cosigning.meetsQuorum && isLogKey(proof.signer);
    this.#weigh(proof, key, isCosigned);
    if (isCosigned) {
      this.#cosigned.push({ proof, time: cosigning.time });
    }
  }

  /**
   * @param {Inclusion} proof
   * @param {SigningKey} key
   * @param {boolean} isCosigned
   */
  #weigh(proof, key, isCosigned) {
    const why = whyOfNoUse(proof, this.#signature, key);
    if (why !== null) {
      this.#useless.add(why);
      if (!isCosigned) {
        this.found.warnings.push(`the proof of entry ${proof.index} is of no use: ${why}`);
      }
      return;
    }
    this.#logged.push(proof);
    this.#logged.sort((left, right) =>
      Number(left.entry.time - right.entry.time || left.index - right.index),
    );
    this.found.logged = true;
    this.found.loggedAt = formatTime(this.#logged[0].entry.time);
    this.found.logIndex = Number(this.#logged[0].index);
  }

  /**
   * @param {SigningKey} key
   * @param {string} pair
   */
  async #askLog(key, pair) {
    const { log } = this.#sources;
    const [shown] = this.#logged;
    if (!log || (key.cutoff && (shown || log.tiles.head.size < key.cutoff.head.size))) {
      return;
    }
    const { found, lastTime } = await this.#sources.searchOf(log);
    const first = found.get(pair)?.find(({ index }) => key.countsAt(index));
    if (first) {
      const head = key.cutoff?.head ?? log.tiles.head;
      await log.tiles.prove(await leafHash(first.entry.bytes), first.index, head);
      this.#weigh({ ...first, head, signer: log.signer, leadsToRoot: true }, key, false);
    } else if (!shown) {
      this.#absence = { lastTime };
      this.found.logged = false;
    } else if (lastTime !== null && lastTime > shown.entry.time) {
      throw undecided("ask-disowned", "a proof shows that it is logged, and yet the log lacks it");
    }
  }

  /** @param {SigningKey} key */
  #judgeUnlogged(key) {
    const { claimedAt, kind } = this.#signature;
    if (key.cutoff) {
      const isPast = this.#useless.has(NO_USE.pastCutoff) && !this.#useless.has(NO_USE.otherSize);
      throw this.#absence || isPast
        ? notValid(
            "unlogged-revoked",
            `${key.id} is revoked, and this was not logged before its cut-off`,
          )
        : undecided(
            "unlogged-revoked",
            `${key.id} is revoked, so this needs a proof at its cut-off`,
          );
    }
    if (kind === "bare signature" && key.status !== "active") {
      throw undecided("unlogged-bare", `nothing shows that ${key.id} was the key when it signed`);
    }
    const lastTime = this.#absence?.lastTime ?? null;
    if (!key.isImported && lastTime !== null && claimedAt !== null && lastTime > claimedAt) {
      throw undecided(
        "unlogged-leak",
        "it is not logged: the key has leaked, or entries were lost",
      );
    }
    if (this.#sources.requiresLogging) {
      throw undecided("unlogged-required", "nothing shows that it is logged");
    }
    if (this.#absence) {
      this.found.warnings.push("it is not logged");
    }
  }

  async #judgeWitnessed() {
    const { policy, witnessedList } = this.#sources;
    if (!policy || policy.quorum === "none") {
      return;
    }
    const entries = new Map(this.#logged.map((proof) => [positionOf(proof), proof]));
    const cosigned = this.#cosigned.filter(({ proof }) => entries.has(positionOf(proof)));
    const times = cosigned.map(({ time }) => time);
    for (const proof of entries.values()) {
      times.push((await witnessedList?.timeOf(proof)) ?? null);
    }
    const [earliest] = times.filter((time) => time !== null).sort(ascending);
    if (earliest === undefined) {
      throw undecided("witnessed-entry", "no quorum of witnesses is shown to have seen its entry");
    }
    this.found.witnessedAt = formatTime(earliest);
  }
}

/**
 * The same for two proofs of one entry at one index.
 * @param {Inclusion} proof
 */
function positionOf({ entry, index }) {
  return `${index} ${toHex(entry.bytes)}`;
}
