// What a document states about its own signature. Nothing here verifies one.

/** @import { Json, JsonObject } from "./json.js" */

import { notValid } from "./broken-rule.js";
import { fromBase64 } from "./bytes.js";
import { isObject } from "./json.js";
import { parseClaimedTime } from "./time.js";
import { parseFingerprint, parseLooseDigest } from "./values.js";

/**
 * @typedef {object} Stated
 * @property {string} digest
 * @property {Uint8Array} bytes The signature.
 * @property {string | null} keyId
 * @property {string | null} fingerprint
 * @property {bigint | null} claimedAt
 */

/** @typedef {{ labels: Record<string, string>, digestMember: string | null }} BlockForm */

/** @type {Record<"receipt" | "event" | "bundle", BlockForm>} */
const BLOCK_FORMS = {
  receipt: {
    labels: { signed_message: "canonical_sha256_bytes", kind: "pith_receipt" },
    digestMember: "canonical_sha256",
  },
  event: { labels: { signed_message: "open_graph_event_sha256_bytes" }, digestMember: null },
  bundle: { labels: { signed_message: "bundle_sha256_bytes" }, digestMember: "bundle_sha256" },
};

/**
 * @param {Json | undefined} block
 * @param {keyof typeof BLOCK_FORMS} form
 * @param {string} digest The document's.
 * @returns {Stated}
 */
export function readBlock(block, form, digest) {
  if (!isObject(block)) {
    throw notValid("block-present", "it has no signature block");
  }
  const { labels, digestMember } = BLOCK_FORMS[form];
  const expected = { signature_status: "signed_v1", algorithm: "ed25519", ...labels };
  for (const [name, label] of Object.entries(expected)) {
    if (block.get(name) !== label) {
      throw notValid("block-labels", `the ${name} of its signature block is not ${label}`);
    }
  }
  if (digestMember !== null && block.get(digestMember) !== digest) {
    throw notValid("block-digest", "its signature block is for other content");
  }
  const keyId = block.get("key_id");
  const fingerprint = parseFingerprint(block.get("public_key_fingerprint"));
  const bytes = fromBase64(block.get("signature_b64"), 64);
  const claimedAt = parseClaimedTime(block.get("signed_at"));
  if (typeof keyId !== "string" || fingerprint === null || !bytes || claimedAt === null) {
    throw notValid(
      "block-members",
      "its signature block lacks a well-spelt key, signature or time",
    );
  }
  return { digest, bytes, keyId, fingerprint, claimedAt };
}

/**
 * @param {JsonObject} event
 * @returns {Stated}
 */
export function readIntegritySignature(event) {
  const digest = parseLooseDigest(event.get("payload_sha256"));
  const bytes = fromBase64(event.get("signature_b64"), 64);
  const keyId = event.get("signing_key_id");
  const claimedAt = parseClaimedTime(event.get("created_at"));
  if (digest === null || !bytes || typeof keyId !== "string" || claimedAt === null) {
    throw notValid("integrity-members", "it lacks a well-spelt digest, signature, key id or time");
  }
  return { digest, bytes, keyId, fingerprint: null, claimedAt };
}

/**
 * @param {JsonObject} document
 * @returns {Stated}
 */
export function readBareSignature(document) {
  const digest = parseLooseDigest(document.get("canonical_sha256"));
  const bytes = fromBase64(document.get("signature_b64"), 64);
  if (digest === null || !bytes) {
    throw notValid("bare-members", "it lacks a well-spelt digest or signature");
  }
  return { digest, bytes, keyId: null, fingerprint: null, claimedAt: null };
}
