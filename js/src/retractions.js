// Reads a key document's signed list of withdrawn signatures.

/** @import { History } from "./history.js" */
/** @import { Json } from "./json.js" */

import { notValid } from "./broken-rule.js";
import { fromBase64, utf8 } from "./bytes.js";
import { canonical } from "./canonical.js";
import { verifies } from "./ed25519.js";
import { sha256 } from "./engine.js";
import { Members } from "./members.js";
import { joinLines } from "./text.js";
import { parseTime } from "./time.js";
import { parseFingerprint, parseHash, parseInteger, parseReason } from "./values.js";

const MOST_PAIRS = 20_000;
const LONGEST_LIST = 2 * 1024 * 1024;

/**
 * @typedef {object} Retractions
 * @property {boolean} isPresent Whether the key document has the member.
 * @property {bigint} number
 * @property {bigint} logIndex
 * @property {string | null} hash Null for a union of two lists, which nobody has signed.
 * @property {Map<string, string>} pairs The reason for each pair.
 */

/** @type {Retractions} */
export const NO_RETRACTIONS = {
  isPresent: false,
  number: 0n,
  logIndex: 0n,
  hash: "c72b2548c213a13149da4f41931d28af1d0e533db6317aea992238db18647267",
  pairs: new Map(),
};

/**
 * Names a signature by its key and digest.
 * @param {{ fingerprint: string, digest: string }} signature
 */
export function pairOf({ fingerprint, digest }) {
  return `${fingerprint} ${digest}`;
}

/**
 * @param {Json | undefined} value
 * @param {History} history
 * @returns {Promise<Retractions>}
 */
export async function readRetractions(value, history) {
  if (value === undefined) {
    return NO_RETRACTIONS;
  }
  const signed = retractionMembers(value, ["list", "pin", "signature_b64"]);
  const list = retractionMembers(signed.get("list"), ["number", "log_index", "groups"]);
  const number = list.read("number", parseListInteger);
  const logIndex = list.read("log_index", parseListInteger);
  const groups = list.list("groups");
  if (number === 0n ? logIndex !== 0n || groups.length > 0 : logIndex === 0n) {
    throw notValid("retractions-form", "only the empty list has the number 0, or the index 0");
  }
  const pairs = readPairs(groups, history);
  const text = canonical(signed.get("list"));
  if (pairs.size > MOST_PAIRS || utf8(text).length > LONGEST_LIST) {
    throw notValid("retractions-size", "the list of retractions is too long");
  }
  const pin = history.last.hash;
  if (signed.get("pin") !== pin) {
    throw notValid("retractions-pin", "the retractions are not for this history's last statement");
  }
  const hash = await sha256(`pith-signer/retraction-list/v1\n${text}`);
  const header = joinLines(["pith-signer/retraction/v1", history.origin, pin, `${number}`, hash]);
  const signature = signed.read("signature_b64", (base64) => fromBase64(base64, 64));
  if (!(await verifies(history.active.publicKey, signature, utf8(header)))) {
    throw notValid("retractions-signature", "the active key has not signed the retractions");
  }
  return { isPresent: true, number, logIndex, hash, pairs };
}

/**
 * @param {Json[]} groups
 * @param {History} history
 */
function readPairs(groups, history) {
  const fingerprints = new Set(history.keys.map((key) => key.fingerprint));
  /** @type {Map<string, string>} */
  const pairs = new Map();
  for (const value of groups) {
    const group = retractionMembers(value, ["time", "reason", "fingerprint", "digests"]);
    group.read("time", parseTime);
    const reason = group.read("reason", parseReason);
    const fingerprint = group.read("fingerprint", parseFingerprint);
    const digests = group.listOf("digests", parseHash);
    if (digests.length === 0 || !fingerprints.has(fingerprint)) {
      throw notValid("retractions-groups", "a group of retractions is empty, or of an unknown key");
    }
    for (const digest of digests) {
      const pair = pairOf({ fingerprint, digest });
      if (pairs.has(pair)) {
        throw notValid("retractions-groups", `the digest ${digest} is retracted twice`);
      }
      pairs.set(pair, reason);
    }
  }
  return pairs;
}

/** @param {Json} value */
function parseListInteger(value) {
  const integer = parseInteger(value);
  return integer !== null && integer < 2n ** 53n ? integer : null;
}

/**
 * @param {Json} value
 * @param {string[]} names
 */
function retractionMembers(value, names) {
  return new Members(value, names, (text) => notValid("retractions-form", `retractions: ${text}`));
}
