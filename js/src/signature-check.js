// Takes one signature through the rules of "Each signature", and says what was found.

/** @import { Signature } from "../types.js" */
/** @import { Collected } from "./document.js" */
/** @import { SignatureLogging } from "./signature-logging.js" */
/** @import { SigningKey } from "./signing-key.js" */
/** @import { Sources } from "./sources.js" */

import { notValid, undecided } from "./broken-rule.js";
import { checkKeyAllowed, keyThatMade } from "./signature-key.js";
import { NO_USE } from "./signature-proof.js";
import { formatTime } from "./time.js";

/** @typedef {Omit<Signature, "verdict">} Findings */

/**
 * What is known of a signature before any check.
 * @param {Collected} signature
 * @returns {Findings}
 */
export function statedFindings(signature) {
  return {
    place: signature.place,
    kind: signature.kind,
    sha256: signature.digest,
    content: signature.content,
    keyId: signature.keyId,
    fingerprint: signature.fingerprint,
    keyStatus: null,
    claimedAt: formatTime(signature.claimedAt),
    logged: null,
    loggedAt: null,
    logIndex: null,
    witnessedAt: null,
    anchors: [],
    warnings: [],
  };
}

/**
 * Throws the first rule that the signature breaks.
 * @param {Collected} signature
 * @param {Sources} sources
 * @param {Findings} found Filled in along the way, so that it can be shown beside a broken rule.
 */
export async function checkSignature(signature, sources, found) {
  const key = await keyThatMade(signature, sources.keys.signingKeys);
  found.keyId = key.id;
  found.fingerprint = key.fingerprint;
  found.keyStatus = key.status;
  checkKeyAllowed(signature, key, sources.keys, sources.hasLogOrProof);
  const { logging, broken } = await sources.loggingOf(signature, key);
  found.anchors = logging.claims;
  found.warnings = [...logging.warnings];
  found.witnessedAt = formatTime(logging.witnessedAt);
  if (logging.earliest) {
    found.logged = true;
    found.loggedAt = formatTime(logging.earliest.entry.time);
    found.logIndex = Number(logging.earliest.index);
  } else if (logging.absence) {
    found.logged = false;
    found.warnings.push("it is not logged");
  }
  if (broken) {
    throw broken;
  }
  if (!logging.earliest) {
    checkUnlogged(signature, key, logging, sources.requiresLogging);
  }
}

/**
 * @param {Collected} signature
 * @param {SigningKey} key
 * @param {SignatureLogging} logging
 * @param {boolean} requiresLogging
 */
function checkUnlogged({ claimedAt, kind }, key, { useless, absence }, requiresLogging) {
  if (key.cutoff) {
    const isPastCutoff = useless.has(NO_USE.pastCutoff) && !useless.has(NO_USE.otherSize);
    if (absence || isPastCutoff) {
      throw notValid(
        "unlogged-revoked",
        `${key.id} is revoked, and this is not within its cut-off`,
      );
    }
    throw undecided(
      "unlogged-revoked",
      `${key.id} is revoked, so this needs a proof at its cut-off`,
    );
  }
  if (kind === "bare signature" && key.status !== "active") {
    throw undecided("unlogged-bare", `nothing shows that ${key.id} was the key when it signed`);
  }
  const lastTime = absence?.lastTime ?? null;
  if (!key.isImported && lastTime !== null && claimedAt !== null && lastTime > claimedAt) {
    throw undecided("unlogged-leak", "it is not logged: the key has leaked, or entries were lost");
  }
  if (requiresLogging) {
    throw undecided("unlogged-required", "nothing shows that it is logged");
  }
}
