// Audits every entry and tile of a log against its key document.

/** @import { Entry } from "../src/entry.js" */
/** @import { History } from "../src/history.js" */
/** @import { KeyDocument } from "../src/keys.js" */
/** @import { Statement } from "../src/statement.js" */
/** @import { Tiles } from "../src/tiles.js" */

import { notValid, underRule } from "../src/broken-rule.js";
import { fromHex, toHex } from "../src/bytes.js";
import { verifies } from "../src/ed25519.js";
import { checkEntryBesideList } from "../src/list-receipts.js";
import { checkNotWithheld } from "../src/log-search.js";
import { leafHash, rootOf } from "../src/merkle.js";
import { TILE_WIDTH } from "../src/tiles.js";

/**
 * @param {Tiles} tiles
 * @param {KeyDocument} keys
 */
export async function auditEntries(tiles, { history, retractions }) {
  const entries = await underRule("not valid", "audit-tiles", "the log", () => readTree(tiles));
  for (const head of history.heads) {
    if (!(await tiles.had(head))) {
      throw notValid("audit-heads", `the history names another head at size ${head.size}`);
    }
  }
  for (const [position, entry] of entries.entries()) {
    const index = BigInt(position);
    checkNotWithheld(history, entry, index);
    checkEntryBesideList(retractions, entry, index);
    if (position > 0 && entry.time < entries[position - 1].time) {
      throw notValid("audit-time", `entry ${index} is dated before the one before it`);
    }
    await auditEntry(entry, index, history);
  }
}

/**
 * Returns the entries, once every tile and the root have been shown to follow from them.
 * @param {Tiles} tiles
 */
async function readTree(tiles) {
  /** @type {Entry[]} */
  const entries = [];
  await tiles.readEveryEntry((entry) => entries.push(entry));
  const width = Number(TILE_WIDTH);
  let hashes = await Promise.all(entries.map((entry) => leafHash(entry.bytes)));
  for (let level = 0n; hashes.length > 0; level += 1n) {
    const above = [];
    for (let start = 0; start < hashes.length; start += width) {
      const expected = hashes.slice(start, start + width);
      const stored = await tiles.hashes(level, BigInt(start / width));
      if (stored.join() !== expected.join()) {
        throw notValid("audit-tiles", `a hash at level ${level} is not that of its entries`);
      }
      if (expected.length === width) {
        above.push(await rootOf(expected));
      }
    }
    hashes = above;
  }
  return entries;
}

/**
 * @param {Entry} entry
 * @param {bigint} index
 * @param {History} history
 */
async function auditEntry(entry, index, history) {
  const key = history.keys.find((one) => one.hasInRun(index));
  if (key?.fingerprint !== entry.fingerprint) {
    throw notValid("audit-run", `entry ${index} is not by the key that was active`);
  }
  const statements = history.statements.filter(({ head }) => head.size <= index);
  const last = statements[statements.length - 1];
  if (last.head.size === index || entry.kind === "statement") {
    if (last.head.size !== index || !isEntryOf(last, entry)) {
      throw notValid("audit-statements", `entry ${index} and the history disagree`);
    }
    return;
  }
  if (!(await verifies(key.publicKey, entry.signature, fromHex(entry.digest)))) {
    throw notValid("audit-signature", `the signature of entry ${index} is false`);
  }
  // Only a `revoke` leaves a pending rollover as it is.
  const pending = statements.filter(({ action }) => action !== "revoke").at(-1)?.rotatesAt ?? null;
  if (!key.hasInWindow(entry.time) || (pending !== null && entry.time >= pending)) {
    throw notValid("audit-window", `entry ${index} is dated outside its key's window`);
  }
  if (entry.kind === "adopted" && !key.isImported) {
    throw notValid("audit-adopted", `entry ${index} is adopted, and its key was not imported`);
  }
}

/**
 * @param {Statement} statement
 * @param {Entry} entry
 */
function isEntryOf({ time, hash, signatures }, entry) {
  const own = signatures.find(({ fingerprint }) => fingerprint === entry.fingerprint);
  const isSigned = own !== undefined && toHex(own.bytes) === toHex(entry.signature);
  return isSigned && entry.kind === "statement" && entry.time === time && entry.digest === hash;
}
