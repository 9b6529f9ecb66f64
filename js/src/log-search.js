// Reads a mirror's entries once, for all the signatures of a document.

/** @import { Entry } from "./entry.js" */
/** @import { Mirror } from "./mirror.js" */

import { undecided, underRule } from "./broken-rule.js";
import { checkEntryBesideList, checkListReach } from "./list-receipts.js";
import { remembered } from "./memory.js";
import { pairOf } from "./retractions.js";

/**
 * @typedef {object} LogSearch
 * @property {Map<string, { entry: Entry, index: bigint }[]>} found By pair, the earliest first.
 * @property {bigint | null} lastTime That of the log's last entry.
 */

/**
 * @param {Mirror} mirror
 * @param {Set<string>} digests
 * @returns {Promise<LogSearch>}
 */
export function searchLog({ keys, tiles }, digests) {
  return underRule("undecided", "ask-mirror", "the log cannot answer", async () => {
    /** @type {LogSearch} */
    const search = { found: new Map(), lastTime: null };
    checkListReach(keys.retractions, tiles.head.size);
    await tiles.readEveryEntry((entry, index) => {
      checkNotWithheld(keys.history, entry, index);
      checkEntryBesideList(keys.retractions, entry, index);
      search.lastTime = entry.time;
      if (entry.kind !== "statement" && digests.has(entry.digest)) {
        remembered(search.found, pairOf(entry), () => []).push({ entry, index });
      }
    });
    return search;
  });
}

/**
 * A statement that the key document lacks could be a revocation.
 * @param {import("./history.js").History} history
 * @param {Entry} entry
 * @param {bigint} index
 */
export function checkNotWithheld(history, entry, index) {
  if (entry.kind === "statement" && index > history.last.head.size) {
    throw undecided("audit-withheld", `entry ${index} is a statement that its key document lacks`);
  }
}
