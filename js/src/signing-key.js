// A signing key, and the times and log indexes at which it may have signed.

/** @import { KeyStatus } from "../types.js" */
/** @import { Cutoff, NewKey } from "./statement.js" */

export class SigningKey {
  /** @type {KeyStatus} */
  status = "next";
  isImported = false;
  /** @type {bigint | null} */
  activatesAt = null;
  /** @type {bigint | null} */
  rotatesAt = null;
  /** @type {bigint | null} Null if it was never active. */
  runStart = null;
  /** @type {bigint | null} */
  runEnd = null;
  /** @type {Cutoff | null} The latest, if it is revoked. */
  cutoff = null;

  /** @param {NewKey} key */
  constructor({ id, publicKey }) {
    this.id = id;
    this.publicKey = publicKey;
    this.fingerprint = publicKey.fingerprint;
  }

  /** @param {bigint} time */
  hasInWindow(time) {
    return isWithin(time, this.activatesAt, this.rotatesAt);
  }

  /** @param {bigint} index */
  hasInRun(index) {
    return this.runStart !== null && isWithin(index, this.runStart, this.runEnd);
  }

  /**
   * Whether an entry at this index is in the key's run, and below any cut-off.
   * @param {bigint} index
   */
  countsAt(index) {
    return this.hasInRun(index) && isWithin(index, null, this.cutoff?.head.size ?? null);
  }
}

/**
 * @param {bigint} value
 * @param {bigint | null} start
 * @param {bigint | null} end
 */
function isWithin(value, start, end) {
  return (start === null || value >= start) && (end === null || value < end);
}
