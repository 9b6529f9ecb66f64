// Names a value inside a document, as in `events[2].payload`.

import { quote } from "./text.js";

/**
 * An odd name is quoted, so that it cannot pass for another place.
 * @param {string} place
 * @param {string | number} step A member's name, or an item's position.
 */
export function placeWithin(place, step) {
  if (typeof step === "number") {
    return `${place}[${step}]`;
  }
  if (!/^[\w-]{1,80}$/.test(step)) {
    return `${place}[${quote(step)}]`;
  }
  return place === "" ? step : `${place}.${step}`;
}

/** @param {string} place */
export function describePlace(place) {
  return place === "" ? "the document" : `the document at ${place}`;
}
