// The keys of a registry, and what each action of its history does to them.

/** @import { PublicKey } from "./ed25519.js" */
/** @import { Cutoff, Recovery, Statement } from "./statement.js" */

import { notValid } from "./broken-rule.js";
import { isSameHead } from "./merkle.js";
import { SigningKey } from "./signing-key.js";

export class KeyState {
  /** @type {Map<string, SigningKey>} By id, in the order in which the history brings them. */
  keys = new Map();
  /** @type {PublicKey[]} The one in force is the last. */
  logKeys = [];
  /** @type {Recovery | null} */
  recovery = null;
  /** @type {SigningKey | null} */
  next = null;
  /** @type {Set<string>} Every signing key and log key so far, in hex. */
  #used = new Set();

  /** @param {Statement} create */
  constructor(create) {
    this.active = this.#bring(create);
    this.active.status = "active";
    this.active.isImported = create.isImported;
    this.active.activatesAt = create.isImported ? null : create.time;
    this.active.runStart = 0n;
  }

  /**
   * @param {Statement} statement Any but the first.
   * @returns {SigningKey[]} The signing keys that must have signed it.
   */
  apply(statement) {
    const before = this.active;
    switch (statement.action) {
      case "schedule":
        return [before, this.#schedule(statement)];
      case "cancel":
        this.#requireNext(statement);
        this.#cancelNext();
        break;
      case "activate":
        this.#activate(statement);
        break;
      case "revoke":
        this.#revoke(statement);
        break;
      case "recover":
        this.#recover(statement);
        break;
      default:
        throw notValid("history-create", "only the first statement may be a create");
    }
    return [this.active];
  }

  /** @param {Statement} statement */
  #schedule(statement) {
    const { rotatesAt, time } = statement;
    if (this.next || rotatesAt === null || rotatesAt <= time) {
      throw notValid(
        "action-schedule",
        "there is a next key, or the rollover is not in the future",
      );
    }
    this.next = this.#bring(statement);
    this.next.activatesAt = rotatesAt;
    this.active.rotatesAt = rotatesAt;
    return this.next;
  }

  /** @param {Statement} statement */
  #activate(statement) {
    const next = this.#requireNext(statement);
    if (!this.#isDue(statement)) {
      throw notValid("action-activate", "the rollover is not due");
    }
    this.#handOver(next, statement);
  }

  /** @param {Statement} statement */
  #revoke(statement) {
    const [cutoff] = statement.cutoffs;
    const key = this.#keyToCutOff(cutoff, statement);
    if (this.#isDue(statement) || key === this.active) {
      throw notValid("action-revoke", "a rollover is due, or the key is the active one");
    }
    if (key.cutoff && cutoff.head.size >= key.cutoff.head.size) {
      throw notValid("action-revoke", "the cut-off is no tighter than the one before");
    }
    key.status = "revoked";
    key.cutoff = cutoff;
  }

  /** @param {Statement} statement */
  #recover(statement) {
    const revoked = statement.cutoffs.map((cutoff) => this.#keyToCutOff(cutoff, statement));
    if (new Set(revoked).size !== revoked.length) {
      throw notValid("action-recover", "a key has two cut-offs");
    }
    const key = this.#bring(statement);
    this.#cancelNext();
    this.active.rotatesAt = statement.time;
    key.activatesAt = statement.time;
    this.#handOver(key, statement);
    for (const [position, lost] of revoked.entries()) {
      lost.status = "revoked";
      lost.cutoff = statement.cutoffs[position];
    }
  }

  /**
   * Takes in the signing key, log key and recovery keys of a statement.
   * @param {Statement} statement
   */
  #bring({ key, logKey, recovery }) {
    if (!key || this.keys.has(key.id)) {
      throw notValid("history-fresh-id", "its key's id was used before");
    }
    const working = logKey ? [key.publicKey.hex, logKey.hex] : [key.publicKey.hex];
    const brought = [...working, ...(recovery?.keys ?? []).map(({ hex }) => hex)];
    const isRepeated = new Set(brought).size !== brought.length;
    const wasUsed = brought.some((hex) => this.#used.has(hex));
    if (isRepeated || wasUsed || this.recovery?.keys.some(({ hex }) => working.includes(hex))) {
      throw notValid("history-fresh-key", "it brings a public key that has another use");
    }
    for (const hex of working) {
      this.#used.add(hex);
    }
    if (logKey) {
      this.logKeys.push(logKey);
    }
    this.recovery = recovery ?? this.recovery;
    const signingKey = new SigningKey(key);
    this.keys.set(key.id, signingKey);
    return signingKey;
  }

  /**
   * @param {SigningKey} key
   * @param {Statement} statement
   */
  #handOver(key, statement) {
    this.active.status = "retired";
    this.active.runEnd = statement.head.size;
    key.status = "active";
    key.runStart = statement.head.size;
    this.active = key;
    this.next = null;
  }

  #cancelNext() {
    if (this.next) {
      this.next.status = "cancelled";
      this.next.activatesAt = null;
      this.active.rotatesAt = null;
      this.next = null;
    }
  }

  /** @param {Statement} statement */
  #requireNext({ action, keyId }) {
    if (!this.next || this.next.id !== keyId) {
      throw notValid(`action-${action}`, `${keyId} is not the next key`);
    }
    return this.next;
  }

  /** @param {Statement} statement */
  #isDue(statement) {
    return this.next?.hasInWindow(statement.time) ?? false;
  }

  /**
   * @param {Cutoff} cutoff
   * @param {Statement} statement
   */
  #keyToCutOff(cutoff, statement) {
    const key = this.keys.get(cutoff.keyId);
    if (!key || key.runStart === null) {
      throw notValid("cutoff-key", `${cutoff.keyId} was never active`);
    }
    if (cutoff.head.size >= statement.head.size && !isSameHead(cutoff.head, statement.head)) {
      throw notValid("cutoff-head", "a cut-off is neither the statement's head nor an earlier one");
    }
    return key;
  }
}
