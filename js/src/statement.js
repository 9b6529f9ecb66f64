// Reads one signed statement of a key history. What it may do is for history.js to say.

/** @import { PublicKey } from "./ed25519.js" */
/** @import { Json } from "./json.js" */
/** @import { Head } from "./merkle.js" */

import { notValid } from "./broken-rule.js";
import { fromBase64, utf8 } from "./bytes.js";
import { canonical } from "./canonical.js";
import { parsePublicKey } from "./ed25519.js";
import { sha256 } from "./engine.js";
import { given } from "./json.js";
import { Members } from "./members.js";
import { parseTime } from "./time.js";
import {
  parseFingerprint,
  parseHash,
  parseInteger,
  parseKeyId,
  parseOrigin,
  parseReason,
} from "./values.js";

const MOST_RECOVERY_KEYS = 16;
const STATEMENT_MEMBERS = ["version", "origin", "sequence", "previous", "time", "log", "action"];
/** @type {Map<unknown, string[]>} */
const ACTION_MEMBERS = new Map([
  ["create", ["key", "imported", "log_key_b64", "recovery"]],
  ["schedule", ["key", "rotates_at"]],
  ["cancel", ["key_id"]],
  ["activate", ["key_id"]],
  ["revoke", ["cutoff"]],
  ["recover", ["key", "cutoffs", "log_key_b64", "recovery"]],
]);

/** @typedef {{ id: string, publicKey: PublicKey }} NewKey */
/** @typedef {{ threshold: number, keys: PublicKey[] }} Recovery */
/** @typedef {{ keyId: string, head: Head, reason: string }} Cutoff */

/**
 * A member that the action does not have is null, false or empty.
 * @typedef {object} Statement
 * @property {string} action
 * @property {string} origin
 * @property {bigint} sequence
 * @property {string | null} previous
 * @property {bigint} time
 * @property {Head} head
 * @property {NewKey | null} key
 * @property {string | null} keyId
 * @property {boolean} isImported
 * @property {bigint | null} rotatesAt
 * @property {PublicKey | null} logKey
 * @property {Recovery | null} recovery
 * @property {Cutoff[]} cutoffs
 * @property {Uint8Array} signedBytes
 * @property {string} hash
 * @property {{ fingerprint: string, bytes: Uint8Array }[]} signatures
 */

/**
 * @param {Json} item
 * @returns {Promise<Statement>}
 */
export async function readStatement(item) {
  const signed = historyMembers(item, ["statement", "signatures"]);
  const body = signed.get("statement");
  const further = ACTION_MEMBERS.get(given(body, "action"));
  if (!further) {
    throw notValid("history-members", "its action is missing or unknown");
  }
  const members = historyMembers(body, [...STATEMENT_MEMBERS, ...further]);
  if (parseInteger(members.get("version")) !== 1n) {
    throw notValid("history-version", "its version is not 1");
  }
  const action = members.text("action");
  const hasLogKey = action === "create" || members.get("log_key_b64") !== null;
  const cutoffs = action === "revoke" ? [members.get("cutoff")] : [];
  const signedBytes = utf8(`pith-signer/statement/v1\n${canonical(body)}`);
  return {
    action,
    origin: members.read("origin", parseOrigin),
    sequence: members.read("sequence", parseInteger),
    previous: members.get("previous") === null ? null : members.read("previous", parseHash),
    time: members.read("time", parseTime),
    head: readHead(members.get("log")),
    key: further.includes("key") ? await readNewKey(members.get("key")) : null,
    keyId: further.includes("key_id") ? members.read("key_id", parseKeyId) : null,
    isImported: action === "create" && members.read("imported", parseBoolean),
    rotatesAt: action === "schedule" ? members.read("rotates_at", parseTime) : null,
    logKey: hasLogKey ? await readHistoryKey(members.get("log_key_b64")) : null,
    recovery: await readRecovery(members.get("recovery")),
    cutoffs: (action === "recover" ? members.list("cutoffs") : cutoffs).map(readCutoff),
    signedBytes,
    hash: await sha256(signedBytes),
    signatures: signed.list("signatures").map(readStatementSignature),
  };
}

/** @param {Json} value */
function readHead(value) {
  const members = historyMembers(value, ["size", "root"]);
  return { size: members.read("size", parseInteger), root: members.read("root", parseHash) };
}

/** @param {Json} value */
async function readNewKey(value) {
  const members = historyMembers(value, ["key_id", "public_key_b64"]);
  return {
    id: members.read("key_id", parseKeyId),
    publicKey: await readHistoryKey(members.get("public_key_b64")),
  };
}

/** @param {Json} value */
async function readRecovery(value) {
  if (value === null) {
    return null;
  }
  const members = historyMembers(value, ["threshold", "keys_b64"]);
  const threshold = Number(members.read("threshold", parseInteger));
  const keys = members.list("keys_b64");
  if (threshold < 1 || threshold > keys.length || keys.length > MOST_RECOVERY_KEYS) {
    throw notValid("history-recovery-keys", `it asks ${threshold} of ${keys.length} recovery keys`);
  }
  return { threshold, keys: await Promise.all(keys.map(readHistoryKey)) };
}

/** @param {Json} value */
function readCutoff(value) {
  const members = historyMembers(value, ["key_id", "log", "reason"]);
  const reason = parseReason(members.get("reason"));
  if (reason === null) {
    throw notValid("cutoff-reason", "a cut-off's reason is not 1 to 500 characters");
  }
  return { keyId: members.read("key_id", parseKeyId), head: readHead(members.get("log")), reason };
}

/** @param {Json} value */
function readStatementSignature(value) {
  const members = historyMembers(value, ["fingerprint", "signature_b64"]);
  return {
    fingerprint: members.read("fingerprint", parseFingerprint),
    bytes: members.read("signature_b64", (text) => fromBase64(text, 64)),
  };
}

/** @param {Json} value */
async function readHistoryKey(value) {
  const key = await parsePublicKey(value);
  if (!key) {
    throw notValid("value-public-key", "it has a public key that is not usable");
  }
  return key;
}

/** @param {Json} value */
function parseBoolean(value) {
  return typeof value === "boolean" ? value : null;
}

/**
 * @param {Json} value
 * @param {string[]} names
 */
function historyMembers(value, names) {
  return new Members(value, names, (message) => notValid("history-members", message));
}
