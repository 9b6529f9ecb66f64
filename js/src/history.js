// Checks a key history from its first statement on, and holds one history against another.

/** @import { PublicKey } from "./ed25519.js" */
/** @import { Json } from "./json.js" */
/** @import { Head } from "./merkle.js" */
/** @import { SigningKey } from "./signing-key.js" */
/** @import { Recovery, Statement } from "./statement.js" */

import { about, notValid } from "./broken-rule.js";
import { verifies } from "./ed25519.js";
import { KeyState } from "./key-state.js";
import { EMPTY_HEAD, isSameHead } from "./merkle.js";
import { readStatement } from "./statement.js";
import { logVerifierKey } from "./verifier-key.js";

/**
 * @typedef {object} History
 * @property {string} origin
 * @property {Statement[]} statements
 * @property {Statement} last Its hash is the history's pin.
 * @property {SigningKey[]} keys
 * @property {SigningKey} active
 * @property {import("./verifier-key.js").VerifierKey[]} logKeys The one in force is the first.
 * @property {Recovery | null} recovery
 * @property {Head[]} heads Every head that it names.
 */

/**
 * @param {Json[]} items
 * @returns {Promise<History>}
 */
export async function readHistory(items) {
  if (items.length === 0) {
    throw notValid("history-create", "the history is empty");
  }
  const create = await about("statement 0", () => readStatement(items[0]));
  const state = await about("statement 0", () => startHistory(create));
  const statements = [create];
  for (const item of items.slice(1)) {
    await about(`statement ${statements.length}`, async () => {
      const statement = await readStatement(item);
      checkSuccession(statements[statements.length - 1], statement);
      const recovery = state.recovery;
      await checkSigners(statement, state.apply(statement), recovery);
      statements.push(statement);
    });
  }
  const logKeys = await Promise.all(state.logKeys.map((key) => logVerifierKey(create.origin, key)));
  return {
    origin: create.origin,
    statements,
    last: statements[statements.length - 1],
    keys: [...state.keys.values()],
    active: state.active,
    logKeys: logKeys.reverse(),
    recovery: state.recovery,
    heads: statements.flatMap(({ head, cutoffs }) => [head, ...cutoffs.map((one) => one.head)]),
  };
}

/**
 * What an offered history is to a saved one.
 * @param {History} saved
 * @param {History} offered
 */
export function relationOf(saved, offered) {
  if (sharedCount(saved, offered) === 0) {
    return "unrelated";
  }
  if (mayReplace(saved, offered)) {
    return "may replace";
  }
  return mayReplace(offered, saved) ? "older" : "fork";
}

/**
 * Whether a history has a `recover` that the other lacks.
 * @param {History} history
 * @param {History} other
 */
export function recoversBeyond(history, other) {
  const own = history.statements.slice(sharedCount(history, other));
  return own.some((statement) => statement.action === "recover");
}

/**
 * @param {History} history
 * @param {Head} head
 */
export function namesHead(history, head) {
  return history.heads.some((named) => isSameHead(named, head));
}

/**
 * @param {History} saved
 * @param {History} offered
 */
function mayReplace(saved, offered) {
  const isExtension = sharedCount(saved, offered) === saved.statements.length;
  return isExtension || (recoversBeyond(offered, saved) && !recoversBeyond(saved, offered));
}

/**
 * @param {History} left
 * @param {History} right
 */
function sharedCount(left, right) {
  const parting = left.statements.findIndex(({ hash }, at) => hash !== right.statements[at]?.hash);
  return parting === -1 ? left.statements.length : parting;
}

/** @param {Statement} create */
async function startHistory(create) {
  if (create.action !== "create" || !isSameHead(create.head, EMPTY_HEAD)) {
    throw notValid("history-create", "it is not a create at the empty log");
  }
  checkChain(create, 0n, null);
  const state = new KeyState(create);
  await checkSigners(create, [state.active], null);
  return state;
}

/**
 * @param {Statement} before
 * @param {Statement} statement
 */
function checkSuccession(before, statement) {
  checkChain(statement, before.sequence + 1n, before.hash);
  if (statement.origin !== before.origin) {
    throw notValid("history-origin", "it has another origin");
  }
  if (statement.time < before.time) {
    throw notValid("history-time", "it is dated before the statement before it");
  }
  if (statement.action === "recover" && statement.time === before.time) {
    throw notValid("action-recover", "it is no later than the statement before it");
  }
  if (statement.head.size <= before.head.size) {
    throw notValid("history-size", "the log has not grown since the statement before it");
  }
}

/**
 * @param {Statement} statement
 * @param {bigint} sequence
 * @param {string | null} previous
 */
function checkChain(statement, sequence, previous) {
  if (statement.sequence !== sequence) {
    throw notValid("history-sequence", `its sequence is ${statement.sequence}`);
  }
  if (statement.previous !== previous) {
    throw notValid("history-previous", "it does not follow from the statement before it");
  }
}

/**
 * @param {Statement} statement
 * @param {SigningKey[]} required
 * @param {Recovery | null} recovery That in force before the statement.
 */
async function checkSigners(statement, required, recovery) {
  const isRecovery = statement.action === "recover";
  /** @type {PublicKey[]} */
  const allowed = [
    ...required.map((key) => key.publicKey),
    ...((isRecovery && recovery?.keys) || []),
  ];
  const unsigned = new Map(allowed.map((key) => [key.fingerprint, key]));
  for (const { fingerprint, bytes } of statement.signatures) {
    const key = unsigned.get(fingerprint);
    if (!key) {
      throw notValid("history-signers", `the key ${fingerprint} may not sign it, or did so twice`);
    }
    if (!(await verifies(key, bytes, statement.signedBytes))) {
      throw notValid("history-signature", `the signature of the key ${fingerprint} is false`);
    }
    unsigned.delete(fingerprint);
  }
  const missing = required.find((key) => unsigned.has(key.fingerprint));
  if (missing) {
    throw notValid("history-signers", `${missing.id} has not signed it`);
  }
  const recoverySignatures = statement.signatures.length - required.length;
  if (isRecovery && (!recovery || recoverySignatures < recovery.threshold)) {
    throw notValid("history-quorum", "too few recovery keys have signed it");
  }
}
