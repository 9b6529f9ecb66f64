// The rules of one document, apart from the documents inside it.

/** @import { Kind } from "../types.js" */
/** @import { Json, JsonObject } from "./json.js" */
/** @import { Stated } from "./signature-block.js" */
/** @import { SigningKey } from "./signing-key.js" */

import { notValid } from "./broken-rule.js";
import { checkBundleAgreement } from "./bundle.js";
import { canonical } from "./canonical.js";
import { sha256 } from "./engine.js";
import { checkEvent } from "./event.js";
import { without } from "./json.js";
import { kindOf } from "./kind.js";
import { checkRecord } from "./record.js";
import { readBareSignature, readBlock, readIntegritySignature } from "./signature-block.js";
import { parseHash } from "./values.js";

/**
 * What a document's own rules come to.
 * @typedef {object} Own
 * @property {string} digest
 * @property {string | null} content
 * @property {Stated | null} stated Null for another signer's event.
 * @property {string | null} [pithNumber]
 */

/**
 * @param {JsonObject} document
 * @param {Kind} kind
 * @param {SigningKey[]} keys Those in use.
 * @returns {Promise<Own>}
 */
export async function checkOwnRules(document, kind, keys) {
  switch (kind) {
    case "record": {
      const record = await checkRecord(document);
      return { ...record, stated: readBlock(document.get("receipt"), "receipt", record.digest) };
    }
    case "event":
      return ownRulesOfEvent(document, keys);
    case "bundle":
      return ownRulesOfBundle(document);
    case "integrity event":
      return ownRulesOfIntegrityEvent(document);
    case "detached receipt": {
      const digest = parseHash(document.get("canonical_sha256"));
      if (digest === null) {
        throw notValid("block-digest", "its canonical_sha256 is not a digest");
      }
      return { digest, content: null, stated: readBlock(document, "receipt", digest) };
    }
    default: {
      const stated = readBareSignature(document);
      return { digest: stated.digest, content: null, stated };
    }
  }
}

/**
 * @param {JsonObject} event
 * @param {SigningKey[]} keys
 */
function ownRulesOfEvent(event, keys) {
  if (isCreation(event) && kindOf(event.get("payload")) !== "record") {
    throw notValid("event-created", "its payload is not a record");
  }
  return checkEvent(event, keys);
}

/** @param {JsonObject} bundle */
async function ownRulesOfBundle(bundle) {
  const record = await checkRecord(bundle);
  const content = canonical(without(bundle, ["bundle_signature"]));
  const digest = await sha256(content);
  const stated = readBlock(bundle.get("bundle_signature"), "bundle", digest);
  const events = bundle.get("events");
  if (!Array.isArray(events) || !events.every(isAnyEvent)) {
    throw notValid("bundle-events", "its events are not a list of events");
  }
  await checkBundleAgreement(bundle, record, events);
  return { digest, content, stated, pithNumber: record.pithNumber };
}

/** @param {JsonObject} event */
async function ownRulesOfIntegrityEvent(event) {
  const stated = readIntegritySignature(event);
  const payload = event.get("payload");
  const content = payload === undefined ? null : canonical(payload);
  const isSigned = content !== null && (await sha256(content)) === stated.digest;
  return { digest: stated.digest, content: isSigned ? content : null, stated };
}

/**
 * @param {Json} value
 * @returns {value is JsonObject}
 */
function isAnyEvent(value) {
  return kindOf(value) === "event" || kindOf(value) === "integrity event";
}

/** @param {JsonObject} event */
export function isCreation(event) {
  return event.get("event_type") === "record_created";
}
