// The copies beside a record, which readers look at and no receipt covers.

/** @import { Json, JsonObject } from "./json.js" */

import { notValid } from "./broken-rule.js";
import { areEqual, canonical } from "./canonical.js";
import { given, isObject } from "./json.js";
import { parseClaimedTime } from "./time.js";

/** @type {[rule: string, copy: string, original: string, agree: (copy: Json, original: Json) => boolean][]} */
const COPIES = [
  ["copy-source", "source", "source", haveEqualMembers],
  ["copy-source-parts", "source_kind", "source.kind", areEqual],
  ["copy-source-parts", "source_id", "source.id", areEqual],
  ["copy-source-parts", "source_version", "source.version", areEqual],
  ["copy-paper", "paper.license", "metadata.license", areEqual],
  ["copy-paper", "paper.primary_cat", "metadata.primary_cat", areEqual],
  ["copy-submitted", "paper.submitted_at", "metadata.submitted_at", areOneInstant],
  ["copy-categories", "paper.cross_cats", "metadata.cross_cats_sorted", haveSameItems],
];

/**
 * @param {JsonObject} document
 * @param {JsonObject} record Its `canonical_record`.
 */
export function checkCopies(document, record) {
  for (const prefix of ["", "graph_snapshot."]) {
    for (const [rule, copyPath, originalPath, agree] of COPIES) {
      const copy = given(document, ...(prefix + copyPath).split("."));
      const original = given(record, ...originalPath.split("."));
      if (copy !== undefined && original !== undefined && !agree(copy, original)) {
        const message = `its ${prefix}${copyPath} contradicts the signed ${originalPath}`;
        throw notValid(prefix ? "copy-snapshot" : rule, message);
      }
    }
  }
}

/**
 * @param {Json} copy
 * @param {Json} original
 */
function haveEqualMembers(copy, original) {
  if (!isObject(copy) || !isObject(original)) {
    return areEqual(copy, original);
  }
  const shared = [...copy].filter(
    ([name, value]) => value !== null && given(original, name) !== undefined,
  );
  return shared.every(([name, value]) => areEqual(value, original.get(name)));
}

/**
 * @param {Json} copy
 * @param {Json} original
 */
function areOneInstant(copy, original) {
  const instant = parseClaimedTime(copy);
  return instant === null ? areEqual(copy, original) : instant === parseClaimedTime(original);
}

/**
 * @param {Json} copy
 * @param {Json} original
 */
function haveSameItems(copy, original) {
  if (!Array.isArray(copy) || !Array.isArray(original)) {
    return areEqual(copy, original);
  }
  const copied = new Set(copy.map(canonical));
  const signed = new Set(original.map(canonical));
  return copied.size === signed.size && [...copied].every((item) => signed.has(item));
}
