// Reads a file of keys: a key document, or bare entries.

/** @import { Text } from "../types.js" */
/** @import { History } from "./history.js" */
/** @import { Retractions } from "./retractions.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { readBareEntries } from "./bare-entries.js";
import { unreadable } from "./broken-rule.js";
import { readHistory } from "./history.js";
import { parseJson } from "./json-parser.js";
import { isObject } from "./json.js";
import { checkKeyListing } from "./key-listing.js";
import { NO_RETRACTIONS, readRetractions } from "./retractions.js";

/** @typedef {{ signingKeys: SigningKey[], history: History, retractions: Retractions }} KeyDocument */
/** @typedef {{ signingKeys: SigningKey[], history: null, retractions: Retractions }} BareEntries */
/** @typedef {KeyDocument | BareEntries} Keys */

/**
 * @param {Text} text
 * @returns {Promise<Keys>}
 */
export async function readKeys(text) {
  const value = parseJson(text);
  if (!isObject(value) || !(value.has("history") || value.has("keys"))) {
    const signingKeys = await readBareEntries(Array.isArray(value) ? value : [value]);
    return { signingKeys, history: null, retractions: NO_RETRACTIONS };
  }
  const items = value.get("history");
  if (!Array.isArray(items)) {
    throw unreadable("keys-form", "the key document has no list of statements as its history");
  }
  const history = await readHistory(items);
  checkKeyListing(value, history);
  const retractions = await readRetractions(value.get("retractions"), history);
  return { signingKeys: history.keys, history, retractions };
}

/** @param {Text} text */
export async function readKeyDocument(text) {
  const keys = await readKeys(text);
  if (!keys.history) {
    throw unreadable("keys-form", "these are bare entries, and no key document");
  }
  return keys;
}
