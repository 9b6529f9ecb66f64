// The rules that tie a bundle's events and state to its record.

/** @import { Json, JsonObject } from "./json.js" */
/** @import { RecordFacts } from "./record.js" */

import { notValid } from "./broken-rule.js";
import { areEqual, canonical } from "./canonical.js";
import { sha256 } from "./engine.js";
import { JsonNumber, given, isObject, itemsOf, without } from "./json.js";
import { checkShortNames, isGivenOtherThan } from "./record.js";

const EVENT_CORE = ["target", "created_at", "signer", "payload"];

/** @typedef {Map<Json | undefined, JsonObject>} EventsById */

/**
 * @param {JsonObject} bundle
 * @param {RecordFacts} record
 * @param {JsonObject[]} events Each has kept its own rules.
 */
export async function checkBundleAgreement(bundle, record, events) {
  const isNumbered = given(bundle, "pith_number") !== undefined;
  for (const event of events) {
    const isCreation = event.get("event_type") === "record_created";
    if (isCreation && given(event, "payload", "canonical_sha256") !== record.digest) {
      throw notValid("bundle-created", "one of its events creates another record");
    }
    if (isNumbered && isGivenOtherThan(event.get("subject_pith_number"), record.pithNumber)) {
      throw notValid("bundle-subject", "one of its events is about another record");
    }
  }
  const eventsById = indexEvents(events);
  const state = bundle.get("state");
  await checkState(state, record, events.length);
  if (!itemsOf(given(state, "applied_event_ids")).every((id) => eventsById.has(id))) {
    throw notValid("state-applied", "its state applies an event that it does not hold");
  }
  const current = given(state, "current");
  if (isObject(current)) {
    checkCurrentRecord(current, bundle);
    checkShortNames(current, record.digest);
    checkEventCopies(current, eventsById);
  }
}

/** @param {JsonObject[]} events */
function indexEvents(events) {
  /** @type {EventsById} */
  const eventsById = new Map();
  for (const event of events.filter((one) => typeof one.get("event_id") === "string")) {
    const twin = eventsById.get(event.get("event_id"));
    if (twin && !EVENT_CORE.every((name) => areEqual(event.get(name), twin.get(name)))) {
      throw notValid("bundle-event-ids", "two different events have one event_id");
    }
    eventsById.set(event.get("event_id"), event);
  }
  return eventsById;
}

/**
 * @param {Json | undefined} state
 * @param {RecordFacts} record
 * @param {number} eventCount
 */
async function checkState(state, record, eventCount) {
  if (!isObject(state)) {
    throw notValid("state-digest", "it has no state");
  }
  if (state.get("state_sha256") !== (await sha256(canonical(without(state, ["state_sha256"]))))) {
    throw notValid("state-digest", "its state does not hash to its state_sha256");
  }
  if (isGivenOtherThan(state.get("pith_number"), record.pithNumber)) {
    throw notValid("state-number", "its state is that of another record");
  }
  const count = given(state, "event_count");
  if (count !== undefined && !areEqual(count, new JsonNumber(`${eventCount}`))) {
    throw notValid("state-count", `its state does not count its ${eventCount} events`);
  }
}

/**
 * @param {JsonObject} current
 * @param {JsonObject} bundle
 */
function checkCurrentRecord(current, bundle) {
  const copy = given(current, "canonical_record");
  const isCorrected = itemsOf(current.get("corrections")).some(isObject);
  if (copy !== undefined && !isCorrected && !areEqual(copy, bundle.get("canonical_record"))) {
    throw notValid("state-record", "its state has another record, and no correction");
  }
}

/**
 * @param {JsonObject} current
 * @param {EventsById} eventsById
 */
function checkEventCopies(current, eventsById) {
  const members = [...without(current, ["canonical_record"]).values()];
  const copies = members.flatMap((member) => (Array.isArray(member) ? member : [member]));
  for (const copy of copies.filter((item) => given(item, "event_id") !== undefined)) {
    const event = eventsById.get(given(copy, "event_id"));
    const copied = EVENT_CORE.filter((name) => given(copy, name) !== undefined);
    if (!event || !copied.every((name) => areEqual(given(copy, name), event.get(name)))) {
      throw notValid("state-copies", "its state shows an event otherwise than its events do");
    }
  }
}
