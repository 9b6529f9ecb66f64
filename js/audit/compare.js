// Compares two views of a log, under "Comparing" in docs/log-format.md.

/** @import { LogReader, Text } from "../types.js" */
/** @import { Checkpoint } from "../src/checkpoint.js" */
/** @import { History } from "../src/history.js" */
/** @import { Head } from "../src/merkle.js" */
/** @import { Tiles } from "../src/tiles.js" */

import { BrokenRule, attempt, notValid, undecided } from "../src/broken-rule.js";
import { isLogKey, readCheckpoint, signerOf } from "../src/checkpoint.js";
import { namesHead, relationOf } from "../src/history.js";
import { readIfGiven } from "../src/inputs.js";
import { readKeys } from "../src/keys.js";
import { EMPTY_HEAD, conflictAmong } from "../src/merkle.js";
import { openMirror } from "../src/mirror.js";
import { headsShownBy, readProofs, startsAsProof } from "../src/proof.js";

/** @typedef {{ checkpoint: Checkpoint, heads: Head[], tiles?: Tiles, history?: History }} Showing */

/**
 * Returns if the two are consistent. A fork is thrown as not valid.
 * @param {(LogReader | Text)[]} views Each is a mirror, or a file.
 * @param {Text} [keys]
 */
export async function compare(views, keys) {
  const saved = await readIfGiven("the keys", keys, readKeys);
  /** @type {Showing[]} */
  const showings = [];
  for (const view of views) {
    showings.push(...(await (typeof view === "function" ? showMirror(view) : showFile(view))));
  }
  const own = showings.flatMap(({ history }) => history ?? []);
  const histories = saved?.history ? [saved.history, ...own] : own;
  const origins = new Set(showings.map(({ checkpoint }) => checkpoint.origin));
  if (origins.size > 1 || histories.some((one) => relationOf(histories[0], one) === "unrelated")) {
    throw undecided("compare-registry", "the two are of different registries");
  }
  for (const { checkpoint } of showings) {
    await checkKnownTo(histories, checkpoint);
  }
  for (const showing of showings) {
    showing.heads.push(EMPTY_HEAD, ...(await headsInTiles(showing.tiles, showings)));
  }
  const size = conflictAmong(showings.flatMap(({ heads }) => heads));
  if (size !== null) {
    throw notValid("compare-roots", `there are two roots at size ${size}`);
  }
  if (own.length === 2 && relationOf(own[0], own[1]) === "fork") {
    throw notValid("compare-histories", "the key histories have forked");
  }
  const sizes = showings.map(({ checkpoint }) => checkpoint.head.size);
  const unlinked = sizes.find((one) => !isLinked(one, showings));
  if (unlinked !== undefined) {
    throw undecided("compare-hashes", `no larger checkpoint shows its head at size ${unlinked}`);
  }
}

/**
 * @param {LogReader} reader
 * @returns {Promise<Showing[]>}
 */
async function showMirror(reader) {
  const mirror = await attempt(() => openMirror(reader));
  if (mirror instanceof BrokenRule) {
    throw mirror.rule === "audit-files" ? mirror : undecided("compare-readable", mirror.message);
  }
  const { checkpoint, tiles, keys } = mirror;
  return [{ checkpoint, heads: [checkpoint.head], tiles, history: keys.history }];
}

/**
 * @param {Text} file
 * @returns {Promise<Showing[]>}
 */
async function showFile(file) {
  if (!startsAsProof(file)) {
    const checkpoint = readCheckpoint(file);
    return [{ checkpoint, heads: [checkpoint.head] }];
  }
  return Promise.all(
    readProofs(file).map(async (proof) => ({
      checkpoint: proof.checkpoint,
      heads: (await headsShownBy(proof)) ?? [proof.checkpoint.head],
    })),
  );
}

/**
 * @param {History[]} histories
 * @param {Checkpoint} checkpoint
 */
async function checkKnownTo(histories, checkpoint) {
  const signers = await Promise.all(histories.map((history) => signerOf(checkpoint, history)));
  const isNamed = histories.some((history) => namesHead(history, checkpoint.head));
  if (histories.length > 0 && !isNamed && !signers.some(isLogKey)) {
    throw undecided("compare-vouched", "a checkpoint is not the registry's");
  }
}

/**
 * The heads that a mirror's tiles prove, at the sizes of the heads in hand.
 * @param {Tiles | undefined} tiles
 * @param {Showing[]} showings
 */
async function headsInTiles(tiles, showings) {
  const sizes = new Set(showings.flatMap(({ heads }) => heads.map(({ size }) => size)));
  const heads = [];
  for (const size of sizes) {
    const root = tiles && size < tiles.head.size ? await attempt(() => tiles.rootAt(size)) : null;
    if (typeof root === "string") {
      heads.push({ size, root });
    }
  }
  return heads;
}

/**
 * Whether a size is the largest, or a larger checkpoint shows a head of that size.
 * @param {bigint} size
 * @param {Showing[]} showings
 */
function isLinked(size, showings) {
  const larger = showings.filter(({ checkpoint }) => checkpoint.head.size > size);
  return larger.length === 0 || larger.some(({ heads }) => heads.some((one) => one.size === size));
}
