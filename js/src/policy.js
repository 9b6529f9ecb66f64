// Reads a witness policy, as C2SP's tlog-policy spells it.

/** @import { Text } from "../types.js" */
/** @import { History } from "./history.js" */
/** @import { VerifierKey } from "./verifier-key.js" */

import { about, undecided, unreadable } from "./broken-rule.js";
import { decodeText, quote } from "./text.js";
import { LOG_KEY_TYPE, WITNESS_KEY_TYPE, readVerifierKey } from "./verifier-key.js";

const MOST_OF_EACH = 64;

/**
 * @typedef {object} Policy
 * @property {VerifierKey[]} logs
 * @property {Map<string, VerifierKey>} witnesses
 * @property {Map<string, { threshold: number, members: string[] }>} groups Members come first.
 * @property {string} quorum A name, or `none`.
 */

/** @param {Text} text */
export async function readPolicy(text) {
  /** @type {Policy} */
  const policy = { logs: [], witnesses: new Map(), groups: new Map(), quorum: "" };
  const lines = decodeText(text, "policy-lines").split(/\r?\n/);
  for (const [position, line] of lines.entries()) {
    const words = line.split(/[ \t]+/).filter((word) => word !== "");
    if (words.length > 0 && !words[0].startsWith("#")) {
      await about(`line ${position + 1}`, () => addPolicyLine(policy, words));
    }
  }
  if (policy.quorum === "") {
    throw unreadable("policy-quorum", "it has no quorum line");
  }
  return policy;
}

/**
 * @param {Policy} policy
 * @param {History | null} history
 */
export function checkPolicyLogs(policy, history) {
  const own = new Set(history?.logKeys.map((key) => key.text));
  if (policy.logs.length > 0 && !policy.logs.some((key) => own.has(key.text))) {
    throw undecided("witnessed-logs", "the policy is for other logs than this registry's");
  }
}

/**
 * @param {Policy} policy
 * @param {string[]} words
 */
async function addPolicyLine(policy, words) {
  const [keyword, ...rest] = words;
  if (words.some((word) => /\p{Cc}/u.test(word))) {
    throw unreadable("policy-lines", "it has a control character");
  }
  if (keyword === "log" && [1, 2].includes(rest.length)) {
    policy.logs.push(await readUnusedKey(rest[0], LOG_KEY_TYPE, policy.logs));
  } else if (keyword === "witness" && [2, 3].includes(rest.length)) {
    const key = await readUnusedKey(rest[1], WITNESS_KEY_TYPE, [...policy.witnesses.values()]);
    policy.witnesses.set(unusedName(policy, rest[0]), key);
  } else if (keyword === "group" && rest.length >= 2) {
    policy.groups.set(unusedName(policy, rest[0]), readGroup(policy, rest[1], rest.slice(2)));
  } else if (keyword === "quorum" && rest.length === 1) {
    if (policy.quorum !== "" || !(rest[0] === "none" || isDefined(policy, rest[0]))) {
      throw unreadable("policy-quorum", "it is a second quorum, or names nothing above it");
    }
    policy.quorum = rest[0];
  } else {
    throw unreadable("policy-lines", "it is no log, witness, group or quorum line");
  }
  if (Math.max(policy.logs.length, policy.witnesses.size, policy.groups.size) > MOST_OF_EACH) {
    throw unreadable("policy-size", `there are over ${MOST_OF_EACH} lines of its kind`);
  }
}

/**
 * @param {Policy} policy
 * @param {string} word
 * @param {string[]} members
 */
function readGroup(policy, word, members) {
  const all = [...policy.groups.values()].flatMap((group) => group.members).concat(members);
  if (new Set(all).size < all.length || !members.every((name) => isDefined(policy, name))) {
    throw unreadable("policy-groups", "a member is not defined above, or is a member twice");
  }
  const named = new Map([
    ["any", 1],
    ["all", members.length],
  ]);
  const threshold = /^[0-9]+$/.test(word) ? Number(word) : (named.get(word) ?? 0);
  if (threshold < 1 || threshold > members.length) {
    throw unreadable(
      "policy-groups",
      `${quote(word)} is no threshold for ${members.length} members`,
    );
  }
  return { threshold, members };
}

/**
 * @param {string} text
 * @param {number} type
 * @param {VerifierKey[]} earlier
 */
async function readUnusedKey(text, type, earlier) {
  const key = await readVerifierKey(text, type);
  if (earlier.some(({ publicKey }) => publicKey.hex === key.publicKey.hex)) {
    throw unreadable("policy-keys", "an earlier line has the same public key");
  }
  return key;
}

/**
 * @param {Policy} policy
 * @param {string} name
 */
function unusedName(policy, name) {
  if (name === "none" || isDefined(policy, name)) {
    throw unreadable("policy-names", `the name ${quote(name)} is taken`);
  }
  return name;
}

/**
 * @param {Policy} policy
 * @param {string} name
 */
function isDefined(policy, name) {
  return policy.witnesses.has(name) || policy.groups.has(name);
}
