// Holds a list of retractions against the two receipts that log it.

/** @import { Entry } from "./entry.js" */
/** @import { Retractions } from "./retractions.js" */

import { notValid, undecided } from "./broken-rule.js";

// SHA-256 of `pith-signer/retraction-marker/v1`.
const RETRACTION_MARKER = "a0b31c4995a1bf51a06521cda295d29c8289f963a95aeac6fea26d658fed4009";

/**
 * @param {Retractions} list
 * @param {bigint} size
 */
export function checkListReach(list, size) {
  if (list.number !== 0n && size <= list.logIndex + 1n) {
    throw undecided("audit-list-reach", "the checkpoint does not reach the list of retractions");
  }
}

/**
 * @param {Retractions} list
 * @param {Entry} entry
 * @param {bigint} index
 */
export function checkEntryBesideList(list, entry, index) {
  const receipts = list.number === 0n ? [] : [RETRACTION_MARKER, list.hash];
  const expected = receipts[Number(index - list.logIndex)];
  if (expected && (entry.kind !== "receipt" || entry.digest !== expected)) {
    throw notValid("audit-list-logged", `entry ${index} does not log the list of retractions`);
  }
  if (index > list.logIndex && entry.digest === RETRACTION_MARKER) {
    throw undecided("audit-list-withheld", `entry ${index} logs retractions that are not in hand`);
  }
}
