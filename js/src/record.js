// The rules that a record and a bundle share: the signed content, and the names that follow from it.

/** @import { Json, JsonObject } from "./json.js" */

import { notValid } from "./broken-rule.js";
import { base32Start } from "./bytes.js";
import { canonical } from "./canonical.js";
import { checkCopies } from "./copies.js";
import { sha256 } from "./engine.js";
import { given, isObject, itemsOf } from "./json.js";

/** @typedef {{ content: string, digest: string, pithNumber: string | null }} RecordFacts */

/**
 * @param {JsonObject} document
 * @returns {Promise<RecordFacts>}
 */
export async function checkRecord(document) {
  const original = document.get("canonical_record");
  if (!isObject(original) || original.has("event_type") || original.has("bundle_type")) {
    throw notValid("record-content", "it has no record as its canonical_record");
  }
  const content = canonical(original);
  const digest = await sha256(content);
  if (document.get("canonical_sha256") !== digest) {
    throw notValid("record-digest", "its canonical_record does not hash to its canonical_sha256");
  }
  const submitted = given(original, "metadata", "submitted_at");
  const year = typeof submitted === "string" && /^[0-9]{4}/.exec(submitted)?.[0];
  const pithNumber = year ? `pith:${year}:${base32Start(digest)}` : null;
  if (isGivenOtherThan(document.get("pith_number"), pithNumber)) {
    throw notValid("record-number", "its pith_number is not that of its record");
  }
  checkShortNames(document, digest);
  checkCopies(document, original);
  return { content, digest, pithNumber };
}

/**
 * @param {JsonObject} holder
 * @param {string} digest The record's.
 */
export function checkShortNames(holder, digest) {
  const characters = base32Start(digest);
  const short = holder.get("short_pith_number");
  if (
    [8, 12, 16].every((length) => isGivenOtherThan(short, `pith:${characters.slice(0, length)}`))
  ) {
    throw notValid("record-short", "a short_pith_number is not that of its record");
  }
  for (const alias of [
    ...itemsOf(holder.get("aliases")),
    ...itemsOf(holder.get("source_aliases")),
  ]) {
    const kind = given(alias, "alias_kind");
    const match = typeof kind === "string" && /^pith_short_\+?([0-9]+)$/.exec(kind);
    if (!match || Number(match[1]) > characters.length) {
      continue;
    }
    if (isGivenOtherThan(given(alias, "alias_value"), characters.slice(0, Number(match[1])))) {
      throw notValid("record-alias", "an alias is not that of its record");
    }
  }
}

/**
 * @param {Json | undefined} value
 * @param {string | null} expected
 */
export function isGivenOtherThan(value, expected) {
  return given(value) !== undefined && value !== expected;
}
