// Holds the heads in hand against each other: the history's, the proofs' and the log's.

/** @import { History } from "./history.js" */
/** @import { Head } from "./merkle.js" */
/** @import { Mirror } from "./mirror.js" */
/** @import { ExaminedProof } from "./proof.js" */
/** @import { Report } from "./report.js" */

import { notValid, undecided } from "./broken-rule.js";
import { isVouchedFor, signerOf } from "./checkpoint.js";
import { conflictAmong } from "./merkle.js";

/** @typedef {Mirror & { signer: import("./checkpoint.js").Signer, isVouched: boolean }} Log */

/**
 * @param {History} history
 * @param {ExaminedProof[]} proofs
 */
export function checkHeadsInHand(history, proofs) {
  const shown = vouchedAmong(proofs, history).flatMap((proof) => proof.heads);
  const size = conflictAmong([...history.heads, ...shown]);
  if (size !== null) {
    throw notValid("fork-heads", `the log has forked: it has two roots at size ${size}`);
  }
}

/**
 * @param {Mirror} mirror
 * @param {History} history
 * @param {ExaminedProof[]} proofs
 * @param {Report} report
 * @returns {Promise<Log | null>} Null if a recovery has given up its entries.
 */
export async function admitLog(mirror, history, proofs, report) {
  const { head } = mirror.checkpoint;
  const signer = await signerOf(mirror.checkpoint, history);
  if (signer === "forged") {
    throw notValid("log-signer", "its checkpoint is forged");
  }
  if (signer === "replaced") {
    report.warn("the log's checkpoint is signed by a log key that a recovery has replaced");
  } else if (signer !== "in force") {
    throw undecided("log-signer", "no log key of the history has signed its checkpoint");
  }
  const isVouched = isVouchedFor(head, signer, history);
  const cutoffs = history.keys.flatMap((key) => key.cutoff?.head ?? []);
  const reached = cutoffs.filter(({ size }) => size <= head.size);
  for (const named of [...largestWithin(history.heads, head.size), ...reached]) {
    if (await mirror.tiles.had(named)) {
      continue;
    }
    if (!isVouched) {
      return null;
    }
    throw notValid("fork-history", `it has forked from the key history, by size ${named.size}`);
  }
  for (const proof of isVouched ? vouchedAmong(proofs, history) : []) {
    await checkProofBesideLog(proof, mirror, report);
  }
  return { ...mirror, signer, isVouched };
}

/**
 * @param {ExaminedProof} proof
 * @param {Mirror} mirror
 * @param {Report} report
 */
async function checkProofBesideLog(proof, { tiles }, report) {
  const { size } = tiles.head;
  for (const head of largestWithin(proof.heads, size)) {
    if (!(await tiles.had(head))) {
      throw notValid("fork-proofs", `it has forked from a proof's log, by size ${head.size}`);
    }
  }
  if (proof.head.size > size && !proof.heads.some((head) => head.size === size)) {
    report.warn(`a proof at size ${proof.head.size} is ahead of the log, so a fork would not show`);
  }
}

/**
 * @param {ExaminedProof[]} proofs
 * @param {History} history
 */
function vouchedAmong(proofs, history) {
  return proofs.filter((proof) => isVouchedFor(proof.head, proof.signer, history));
}

/**
 * @param {Head[]} heads
 * @param {bigint} size
 * @returns {Head[]} One head, or none.
 */
function largestWithin(heads, size) {
  const reached = heads.filter((head) => head.size <= size);
  return reached.sort((left, right) => Number(left.size - right.size)).slice(-1);
}
