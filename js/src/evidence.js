// An evidence file: a document with its keys, proofs and anchors, from someone who is not trusted.

/** @import { Anchor } from "./anchor.js" */
/** @import { History } from "./history.js" */
/** @import { Json, JsonObject } from "./json.js" */
/** @import { KeyDocument, Keys } from "./keys.js" */
/** @import { Pin } from "./pin.js" */
/** @import { Proof } from "./proof.js" */

import { readAnchor } from "./anchor.js";
import { about, notValid, undecided, underRule, unreadable } from "./broken-rule.js";
import { fromBase64 } from "./bytes.js";
import { areEqual } from "./canonical.js";
import { isLogKey, signerOf } from "./checkpoint.js";
import { freshnessTime } from "./freshness.js";
import { parseJson } from "./json-parser.js";
import { without } from "./json.js";
import { readKeyDocument } from "./keys.js";
import { Members } from "./members.js";
import { checkPinAfterOffer, keysAfterOffer } from "./offered-keys.js";
import { matchesPin } from "./pin.js";
import { readProofs } from "./proof.js";
import { parseInteger } from "./values.js";

const EVIDENCE_MEMBERS = ["pith_signer_evidence", "document", "key_document", "proofs", "anchors"];

export const EVIDENCE_WARNING =
  "whoever made this evidence file chose its keys: later statements and retractions may have " +
  "been withheld or forked";

/**
 * @typedef {object} Evidence
 * @property {string} document
 * @property {KeyDocument} keys
 * @property {Proof[]} proofs
 * @property {(Anchor & { stated: Json })[]} anchors
 * @property {string | null} freshness
 */

/**
 * @param {unknown} value
 * @returns {value is JsonObject}
 */
export function isEvidence(value) {
  return value instanceof Map && value.has("pith_signer_evidence");
}

/**
 * @param {JsonObject} file
 * @returns {Promise<Evidence>}
 */
export async function readEvidence(file) {
  const members = new Members(without(file, ["freshness"]), EVIDENCE_MEMBERS, misformedEvidence);
  if (parseInteger(members.get("pith_signer_evidence")) !== 1n) {
    throw misformedEvidence("its version is not 1");
  }
  const freshness = file.get("freshness") ?? null;
  if (freshness !== null && typeof freshness !== "string") {
    throw misformedEvidence("its freshness is neither text nor null");
  }
  const document = members.text("document");
  const keyDocument = members.text("key_document");
  const proofs = members.list("proofs").map(readEvidenceProof);
  const anchors = [];
  for (const item of members.list("anchors")) {
    const anchor = new Members(item, ["ots_b64", "claims"], misformedEvidence);
    const bytes = anchor.read("ots_b64", (base64) => fromBase64(base64));
    const read = await about("an anchor", () => readAnchor(bytes));
    anchors.push({ ...read, stated: anchor.list("claims") });
  }
  const keys = await about("its key document", () => readKeyDocument(keyDocument));
  return { document, keys, proofs, anchors, freshness };
}

/**
 * @param {Evidence} evidence
 * @param {Keys | null} saved
 * @param {Pin | null} pin
 * @returns {KeyDocument} The keys in use.
 */
export function keysWithEvidence(evidence, saved, pin) {
  if (saved?.history) {
    const keys = keysAfterOffer(saved, evidence.keys);
    checkPinAfterOffer(keys, pin);
    return keys;
  }
  if (pin?.kind !== "statement") {
    throw undecided(
      "evidence-trust",
      "it takes a saved key document, or a statement's hash as the pin",
    );
  }
  if (!matchesPin(evidence.keys, pin)) {
    throw undecided("evidence-trust", `its key history lacks the pinned statement ${pin.hex}`);
  }
  return evidence.keys;
}

/**
 * Refuses a file that says more than it shows.
 * @param {Evidence} evidence
 * @param {History} history That in use.
 */
export async function checkEvidenceContents({ anchors, proofs, freshness, keys }, history) {
  if (anchors.some(({ claims, stated }) => !areEqual(parseJson(JSON.stringify(claims)), stated))) {
    throw notValid(
      "evidence-claims",
      "an anchor does not make the claims that are written beside it",
    );
  }
  for (const { checkpoint } of proofs) {
    const signer = await signerOf(checkpoint, history);
    if (!isLogKey(signer) && !(signer === "unsigned" && checkpoint.origin === history.origin)) {
      throw notValid("evidence-checkpoints", "a proof's checkpoint is not this registry's");
    }
  }
  if (freshness !== null) {
    await underRule("not valid", "evidence-freshness", "its freshness", () =>
      freshnessTime(freshness, keys),
    );
  }
}

/** @param {Json} item */
function readEvidenceProof(item) {
  const proofs = typeof item === "string" ? readProofs(item) : [];
  if (proofs.length !== 1) {
    throw misformedEvidence("an item of its proofs is not one proof");
  }
  return proofs[0];
}

/** @param {string} message */
function misformedEvidence(message) {
  return unreadable("evidence-form", message);
}
