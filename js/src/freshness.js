// Notes in which the log's key says that a key document was still the newest.

/** @import { Text } from "../types.js" */
/** @import { Keys } from "./keys.js" */

import { BrokenRule, attempt, undecided } from "./broken-rule.js";
import { fromBase64, utf8 } from "./bytes.js";
import { verifies } from "./ed25519.js";
import { joinLines, tidyLines } from "./text.js";
import { MICROSECONDS_IN_SECOND, formatTime, parseTime } from "./time.js";

const MOST_AHEAD = 60n * MICROSECONDS_IN_SECOND;

/**
 * @param {Text} note
 * @param {Keys} keys
 * @returns {Promise<bigint>} When these keys were the newest.
 */
export async function freshnessTime(note, { history, retractions }) {
  const lines = tidyLines(note);
  const [header, origin, timeLine, pin, listHash, base64] = lines;
  const time = parseTime(timeLine);
  const signature = fromBase64(base64, 64);
  if (lines.length !== 6 || header !== "pith-signer/freshness/v1" || time === null || !signature) {
    throw undecided("fresh-form", "the note is misspelt");
  }
  const signed = utf8(joinLines(lines.slice(0, 5)));
  if (
    origin !== history?.origin ||
    !(await verifies(history.logKeys[0].publicKey, signature, signed))
  ) {
    throw undecided("fresh-signature", "the log key in force has not signed the note");
  }
  if (pin !== history.last.hash || listHash !== retractions.hash) {
    throw undecided("fresh-keys", "the note is for other keys or retractions");
  }
  return time;
}

/**
 * @param {Text[]} notes
 * @param {Keys} keys
 * @param {{ maxAge: bigint, now: bigint }} limit
 */
export async function checkFreshness(notes, keys, { maxAge, now }) {
  let why = "there is no freshness note";
  for (const note of notes) {
    const time = await attempt(() => freshnessTime(note, keys));
    if (time instanceof BrokenRule) {
      why = time.message;
    } else if (time > now + MOST_AHEAD || time < now - maxAge) {
      why = `the note is dated ${formatTime(time)}`;
    } else {
      return;
    }
  }
  throw undecided("fresh-age", `the keys are not shown to be within the maximum age: ${why}`);
}
