// The two sides of a fork, as a mirror keeps them below `evidence/`.

/** @import { Mirror } from "../src/mirror.js" */
/** @import { ReadFile } from "../src/tiles.js" */

import { BrokenRule, attempt } from "../src/broken-rule.js";
import { sha256 } from "../src/engine.js";
import { CHECKPOINT_PATH, KEY_DOCUMENT_PATH } from "../src/mirror.js";
import { Tiles } from "../src/tiles.js";
import { compare } from "./compare.js";

export class Fork extends BrokenRule {
  /**
   * @param {string} rule
   * @param {Map<string, Uint8Array>} files What to keep, by its path in the mirror.
   */
  constructor(rule, files) {
    super("not valid", rule, "the site has forked from the earlier mirror");
    this.files = files;
  }
}

/**
 * @param {string} rule
 * @param {Mirror} saved
 * @param {Mirror} offered
 */
export async function forkBetween(rule, saved, offered) {
  const hash = await sha256(offered.checkpoint.body + offered.keys.history.last.hash);
  const size = commonSize(saved, offered);
  /** @type {Map<string, Uint8Array>} */
  const files = new Map();
  for (const [side, mirror] of Object.entries({ saved, offered })) {
    /** @type {ReadFile} */
    const readAndKeep = async (path) => {
      const bytes = await mirror.readFile(path);
      if (bytes) {
        files.set(`evidence/${hash.slice(0, 16)}/${side}/${path}`, bytes);
      }
      return bytes;
    };
    await readAndKeep(CHECKPOINT_PATH);
    await readAndKeep(KEY_DOCUMENT_PATH);
    await new Tiles(readAndKeep, mirror.tiles.head).rootAt(size);
  }
  return new Fork(rule, files);
}

/**
 * @param {Mirror} left
 * @param {Mirror} right
 */
export function commonSize({ tiles: left }, { tiles: right }) {
  return left.head.size < right.head.size ? left.head.size : right.head.size;
}

/**
 * @param {Mirror} mirror
 * @param {string[]} paths Those of its files.
 */
export async function holdsFork(mirror, paths) {
  const folders = new Set(paths.flatMap((path) => /^evidence\/[^/]+(?=\/)/.exec(path) ?? []));
  for (const folder of folders) {
    const views = ["saved", "offered"].map(
      (side) => (/** @type {string} */ path) => mirror.readFile(`${folder}/${side}/${path}`),
    );
    const outcome = await attempt(() => compare(views));
    if (outcome?.verdict === "not valid") {
      return true;
    }
  }
  return false;
}
