// Reads an OpenTimestamps file that leads from a digest, through its entry, towards Bitcoin.

/** @import { Claim } from "../types.js" */
/** @import { Entry } from "./entry.js" */

import { unreadable } from "./broken-rule.js";
import { fromHex, joinBytes, toHex } from "./bytes.js";
import { sha256 } from "./engine.js";
import { readEntry } from "./entry.js";

const ANCHOR_HEADER = "004f70656e54696d657374616d7073000050726f6f6600bf89e2e884e892940108";
const BITCOIN_TAG = "0588960d73d71901";
const PENDING_TAG = "83dfe30d2ef90c8e";
const ANCHOR_CODES = { attestation: 0x00, hash: 0x08, append: 0xf0, prepend: 0xf1, more: 0xff };
const ANCHOR_LIMITS = {
  file: 128 * 1024,
  steps: 255,
  attestations: 32,
  message: 4096,
  payload: 8192,
};

/** @typedef {{ entry: Entry, claims: Claim[] }} Anchor */
/** @typedef {{ message: Uint8Array, steps: number, firstHashed: string | null }} AnchorPath */
/** @typedef {{ claim: Claim | null, firstHashed: string | null }} PathEnd */

/**
 * @param {Uint8Array} file
 * @returns {Promise<Anchor>}
 */
export async function readAnchor(file) {
  if (file.length > ANCHOR_LIMITS.file) {
    throw unreadable("anchor-size", "it is over 128 KiB");
  }
  const cursor = new AnchorCursor(file);
  if (toHex(cursor.take(ANCHOR_HEADER.length / 2)) !== ANCHOR_HEADER) {
    throw unreadable("anchor-header", "it is not an OpenTimestamps proof of a SHA-256 digest");
  }
  const digest = cursor.take(32);
  /** @type {PathEnd[]} */
  const ends = [];
  await walkAnchorNode(cursor, { message: digest, steps: 0, firstHashed: null }, ends);
  cursor.finish();
  const kept = ends.filter(({ claim }) => claim !== null);
  if (kept.length === 0) {
    throw unreadable("anchor-attestations", "it leads neither to Bitcoin nor to a calendar");
  }
  const leaf = kept[0].firstHashed;
  if (!leaf?.startsWith("00") || kept.some(({ firstHashed }) => firstHashed !== leaf)) {
    throw unreadable("anchor-entry", "its paths do not all pass through one entry of a log");
  }
  const entry = readEntry(fromHex(leaf.slice(2)));
  if (entry.digest !== toHex(digest)) {
    throw unreadable("anchor-entry", "its entry is for another digest");
  }
  return { entry, claims: kept.flatMap(({ claim }) => claim ?? []) };
}

/**
 * @param {AnchorCursor} cursor
 * @param {AnchorPath} path
 * @param {PathEnd[]} ends
 */
async function walkAnchorNode(cursor, path, ends) {
  let hasMore = true;
  while (hasMore) {
    const first = cursor.byte();
    hasMore = first === ANCHOR_CODES.more;
    const code = hasMore ? cursor.byte() : first;
    if (code === ANCHOR_CODES.attestation) {
      ends.push({ claim: readClaim(cursor, path.message), firstHashed: path.firstHashed });
    } else {
      await walkAnchorNode(cursor, await takeAnchorStep(cursor, code, path), ends);
    }
    if (ends.length > ANCHOR_LIMITS.attestations) {
      throw unreadable("anchor-size", "it has too many attestations");
    }
  }
}

/**
 * @param {AnchorCursor} cursor
 * @param {number} code
 * @param {AnchorPath} path
 * @returns {Promise<AnchorPath>}
 */
async function takeAnchorStep(cursor, code, { message, steps, firstHashed }) {
  if (steps === ANCHOR_LIMITS.steps) {
    throw unreadable("anchor-size", "a path has too many steps");
  }
  if (code === ANCHOR_CODES.hash) {
    const hash = fromHex(await sha256(message));
    return { message: hash, steps: steps + 1, firstHashed: firstHashed ?? toHex(message) };
  }
  if (code !== ANCHOR_CODES.append && code !== ANCHOR_CODES.prepend) {
    throw unreadable("anchor-steps", "it has an unknown step");
  }
  const added = cursor.counted();
  if (added.length === 0 || added.length + message.length > ANCHOR_LIMITS.message) {
    throw unreadable("anchor-steps", "a step adds nothing, or too much");
  }
  const parts = code === ANCHOR_CODES.append ? [message, added] : [added, message];
  return { message: joinBytes(...parts), steps: steps + 1, firstHashed };
}

/**
 * @param {AnchorCursor} cursor
 * @param {Uint8Array} message
 * @returns {Claim | null} Null for an attestation of another kind.
 */
function readClaim(cursor, message) {
  const tag = toHex(cursor.take(8));
  const bytes = cursor.counted();
  if (bytes.length > ANCHOR_LIMITS.payload) {
    throw unreadable("anchor-attestations", "an attestation is too long");
  }
  const payload = new AnchorCursor(bytes);
  if (tag === BITCOIN_TAG) {
    const block = payload.number();
    payload.finish();
    if (block >= 2 ** 32 || message.length !== 32) {
      throw unreadable("anchor-attestations", "a block's height or Merkle root is misspelt");
    }
    return { block, merkle_root: toHex(Uint8Array.from(message).reverse()) };
  }
  if (tag === PENDING_TAG) {
    const calendar = String.fromCharCode(...payload.counted());
    payload.finish();
    if (!/^[\w./:-]{0,1000}$/.test(calendar)) {
      throw unreadable("anchor-attestations", "a calendar's URL is misspelt");
    }
    return { calendar, commitment: toHex(message) };
  }
  return null;
}

class AnchorCursor {
  #rest;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#rest = bytes;
  }

  /** @param {number} length */
  take(length) {
    if (length > this.#rest.length) {
      throw unreadable("anchor-steps", "it ends too soon");
    }
    const taken = this.#rest.subarray(0, length);
    this.#rest = this.#rest.subarray(length);
    return taken;
  }

  byte() {
    return this.take(1)[0];
  }

  /** Unsigned LEB128. */
  number() {
    let number = 0;
    for (let position = 0; position < 5; position += 1) {
      const byte = this.byte();
      number += (byte % 128) * 128 ** position;
      if (byte < 128) {
        return number;
      }
    }
    throw unreadable("anchor-steps", "a number has over 5 bytes");
  }

  counted() {
    return this.take(this.number());
  }

  finish() {
    if (this.#rest.length > 0) {
      throw unreadable("anchor-header", "it has bytes left over");
    }
  }
}
