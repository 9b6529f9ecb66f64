// Times, as microseconds since 1970. A double cannot hold them all, so they are bigints.

export const MICROSECONDS_IN_SECOND = 1_000_000n;
export const YEAR_9999 = BigInt(Date.UTC(9999, 0)) * 1000n;

const CLAIMED_TIME =
  /^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d):(\d\d)(?:\.(\d{1,9}))?(?:[Zz]|([+-]\d\d:\d\d))$/;
const HOURS_AND_MINUTES = /^[+-]?(?:[01]\d|2[0-3]):[0-5]\d$/;

/**
 * A time as the registry spells it.
 * @param {unknown} value
 */
export function parseTime(value) {
  const time = parseClaimedTime(value);
  return time !== null && formatTime(time) === value ? time : null;
}

/**
 * A time as a document may spell it.
 * @param {unknown} value
 */
export function parseClaimedTime(value) {
  const match = typeof value === "string" && CLAIMED_TIME.exec(value);
  if (!match) {
    return null;
  }
  const [, date, clock, second, decimals = "", zone = "+00:00"] = match;
  const isClock = HOURS_AND_MINUTES.test(clock) && HOURS_AND_MINUTES.test(zone);
  if (!dateExists(date) || !isClock || Number(second) > 60) {
    return null;
  }
  const milliseconds = Date.parse(`${date}T${clock}:${second === "60" ? "59" : second}${zone}`);
  const time = BigInt(milliseconds) * 1000n + BigInt(decimals.padEnd(6, "0").slice(0, 6));
  return time >= 0n && time < YEAR_9999 ? time : null;
}

/**
 * @param {bigint | null} time
 * @returns {string | null}
 */
export function formatTime(time) {
  if (time === null) {
    return null;
  }
  const seconds = new Date(Number(time / 1000n)).toISOString().slice(0, 19);
  const decimals = String(time % MICROSECONDS_IN_SECOND).padStart(6, "0");
  return `${seconds}.${decimals}Z`;
}

/**
 * Sorts times, or sizes.
 * @param {bigint} left
 * @param {bigint} right
 */
export function ascending(left, right) {
  return Number(left - right);
}

/**
 * Some engines read February 30 as a day in March.
 * @param {string} date
 */
function dateExists(date) {
  const midnight = new Date(`${date}T00:00:00Z`);
  return !Number.isNaN(midnight.getTime()) && midnight.toISOString().startsWith(date);
}
