// Tells a document's kind from its shape.

/** @import { Kind } from "../types.js" */
/** @import { Json, JsonObject } from "./json.js" */

import { isObject } from "./json.js";

/**
 * @param {Json | undefined} value
 * @returns {Kind | null} Null for what is no object, or has both types.
 */
export function kindOf(value) {
  if (!isObject(value)) {
    return null;
  }
  if (value.has("bundle_type")) {
    return value.has("event_type") ? null : "bundle";
  }
  if (value.has("event_type")) {
    return value.get("event_type") === "pith.integrity.v1" ? "integrity event" : "event";
  }
  if (value.has("canonical_record") || !value.has("signature_b64")) {
    return "record";
  }
  return value.size === 2 ? "bare signature" : "detached receipt";
}

/**
 * Whether an object that turns up inside a document is to be checked as one.
 * @param {JsonObject} object
 */
export function looksSigned(object) {
  switch (kindOf(object)) {
    case "record":
      return object.has("canonical_record") && object.has("receipt");
    case "event":
      return object.has("signature");
    case "bundle":
      return object.has("bundle_signature");
    case "integrity event":
      return object.has("signature_b64");
    case "detached receipt":
      return object.get("kind") === "pith_receipt";
    default:
      return false;
  }
}
