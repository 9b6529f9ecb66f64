// What one proof shows about the signature that it is for.

/** @import { Inclusion } from "./proof.js" */
/** @import { Stated } from "./signature-block.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { notValid } from "./broken-rule.js";
import { recordsSignature } from "./entry.js";

/** Why a proof that is not false may still be of no use. */
export const NO_USE = {
  replaced: "its checkpoint is signed by a log key that a recovery has replaced",
  unsigned: "its checkpoint is not signed",
  pastCutoff: "its entry is past the key's cut-off",
  otherSize: "it is not at the size of the key's cut-off",
};

/**
 * Throws if the proof is false.
 * @param {Inclusion} proof
 * @param {Stated} signature
 * @param {SigningKey} key
 * @returns {string | null} Why it is of no use, or null if it shows that the signature is logged.
 */
export function whyOfNoUse(proof, signature, key) {
  if (!recordsSignature(proof.entry, signature.bytes)) {
    throw notValid("proof-entry", `entry ${proof.index} is not the entry of its signature`);
  }
  if (!proof.leadsToRoot) {
    throw notValid("proof-path", `the proof of entry ${proof.index} does not lead to its root`);
  }
  const why = key.cutoff ? whyNotAtCutoff(proof, key, key.cutoff.head) : whyNotSigned(proof);
  if (why === null && !key.hasInWindow(proof.entry.time)) {
    throw notValid("proof-window", `it was logged at a time when ${key.id} was not the key`);
  }
  return why;
}

/** @param {Inclusion} proof */
function whyNotSigned({ signer, index }) {
  if (signer === "forged" || signer === "unknown") {
    throw notValid("proof-signer", `the log has not signed the proof of entry ${index}`);
  }
  return signer === "in force" ? null : NO_USE[signer];
}

/**
 * The checkpoint's signature plays no part, since the log key may have leaked too.
 * @param {Inclusion} proof
 * @param {SigningKey} key
 * @param {import("./merkle.js").Head} cutoff
 */
function whyNotAtCutoff({ head, index }, key, cutoff) {
  if (head.size === cutoff.size && head.root !== cutoff.root) {
    throw notValid("proof-cutoff-root", `the proof of entry ${index} is not of the cut-off's log`);
  }
  if (!key.countsAt(index)) {
    return NO_USE.pastCutoff;
  }
  return head.size === cutoff.size ? null : NO_USE.otherSize;
}
