// Chooses the history and the retractions in use, when a log or an evidence file offers its own.

/** @import { History } from "./history.js" */
/** @import { KeyDocument } from "./keys.js" */
/** @import { Pin } from "./pin.js" */
/** @import { Retractions } from "./retractions.js" */

import { notValid, undecided } from "./broken-rule.js";
import { recoversBeyond, relationOf } from "./history.js";
import { matchesPin } from "./pin.js";

/**
 * @param {KeyDocument} saved
 * @param {KeyDocument} offered
 * @returns {KeyDocument}
 */
export function keysAfterOffer(saved, offered) {
  const relation = relationOf(saved.history, offered.history);
  if (relation === "unrelated") {
    throw undecided("log-history", "its key history is another registry's");
  }
  if (relation === "fork") {
    throw notValid("log-history", "its key history is a fork of the saved one");
  }
  const isOlder = relation === "older";
  const list = isOlder ? listBesideOlder(saved, offered) : listBesideNewer(saved, offered);
  const isPresent = saved.retractions.isPresent || offered.retractions.isPresent;
  return { ...(isOlder ? saved : offered), retractions: { ...list, isPresent } };
}

/**
 * @param {KeyDocument} keys Those in use after an offer.
 * @param {Pin | null} pin
 */
export function checkPinAfterOffer(keys, pin) {
  if (pin && !matchesPin(keys, pin)) {
    throw undecided("log-pin", "its key history has replaced the saved one, and lacks the pin");
  }
}

/**
 * Whether the offered list may stand alone, given that its history may replace the saved one.
 * @param {KeyDocument} saved
 * @param {KeyDocument} offered
 */
export function replacesList(saved, offered) {
  if (offered.retractions.isPresent && disowns(offered.history, saved.history)) {
    return true;
  }
  const isNoOlder = offered.retractions.number >= saved.retractions.number;
  return isNoOlder && hasEveryPair(offered.retractions, saved.retractions);
}

/**
 * @param {KeyDocument} saved
 * @param {KeyDocument} offered
 */
function listBesideOlder(saved, offered) {
  const keepsSaved = saved.retractions.isPresent || disowns(saved.history, offered.history);
  return keepsSaved ? saved.retractions : offered.retractions;
}

/**
 * @param {KeyDocument} saved
 * @param {KeyDocument} offered
 * @returns {Retractions}
 */
function listBesideNewer(saved, offered) {
  if (replacesList(saved, offered)) {
    return offered.retractions;
  }
  if (hasEveryPair(saved.retractions, offered.retractions)) {
    return saved.retractions;
  }
  const pairs = new Map([...offered.retractions.pairs, ...saved.retractions.pairs]);
  return { ...saved.retractions, pairs, hash: null };
}

/**
 * Whether a history says that a thief may have signed the other's list.
 * @param {History} history
 * @param {History} other
 */
function disowns(history, other) {
  const signer = history.keys.find((key) => key.fingerprint === other.active.fingerprint);
  return signer?.status === "revoked" || recoversBeyond(history, other);
}

/**
 * @param {Retractions} list
 * @param {Retractions} other
 */
function hasEveryPair(list, other) {
  return [...other.pairs.keys()].every((pair) => list.pairs.has(pair));
}
