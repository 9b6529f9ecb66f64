// The tree of one checkpoint, read from a mirror's tiles. Each failure here is undecided, since a
// file that is missing or damaged says nothing about a document.

/** @import { Entry } from "./entry.js" */
/** @import { Head, Range } from "./merkle.js" */

import { undecided, underRule } from "./broken-rule.js";
import { toHex } from "./bytes.js";
import { ENTRY_LENGTH, readEntry } from "./entry.js";
import { remembered } from "./memory.js";
import {
  EMPTY_HEAD,
  GrowingTree,
  headsAlongPath,
  leafHash,
  nodeHash,
  pathRanges,
  rootOf,
  splitOf,
} from "./merkle.js";

export const TILE_WIDTH = 256n;

/** @typedef {(path: string) => Promise<Uint8Array | null>} ReadFile */

export class Tiles {
  #readFile;
  /** @type {Map<string, Promise<string[]>>} */
  #hashTiles = new Map();
  /** @type {Map<string, Promise<string>>} */
  #subtrees = new Map();

  /**
   * @param {ReadFile} readFile
   * @param {Head} head
   */
  constructor(readFile, head) {
    this.#readFile = readFile;
    this.head = head;
  }

  /**
   * Whether the log had this head.
   * @param {Head} head No larger than the log.
   */
  async had(head) {
    return (await this.rootAt(head.size)) === head.root;
  }

  /** @param {bigint} size No larger than the log. */
  async rootAt(size) {
    if (size === this.head.size) {
      return this.head.root;
    }
    if (size === 0n) {
      return EMPTY_HEAD.root;
    }
    const leaf = await this.#subtreeRoot({ start: size - 1n, end: size });
    const heads = await this.prove(leaf, size - 1n, this.head);
    return heads.filter((head) => head.size === size)[0].root;
  }

  /**
   * Makes a leaf's path, and follows it to a head of this log.
   * @param {string} leaf
   * @param {bigint} index
   * @param {Head} head
   * @returns {Promise<Head[]>} The heads that the path shows.
   */
  async prove(leaf, index, head) {
    const path = [];
    for (const range of pathRanges(index, head.size)) {
      path.push(await this.#subtreeRoot(range));
    }
    const stored = await this.#subtreeRoot({ start: index, end: index + 1n });
    const heads = stored === leaf ? await headsAlongPath(leaf, index, path, head) : null;
    if (!heads) {
      throw undecided("log-tiles", `the tiles do not lead from entry ${index} to the log's root`);
    }
    return heads;
  }

  /**
   * Hands over every entry. Nothing vouches for them until this has returned.
   * @param {(entry: Entry, index: bigint) => void} visit
   */
  async readEveryEntry(visit) {
    const tree = new GrowingTree();
    for (let start = 0n; start < this.head.size; start += TILE_WIDTH) {
      const entries = await this.entries(start / TILE_WIDTH);
      entries.forEach((entry, offset) => visit(entry, start + BigInt(offset)));
      const leaves = await Promise.all(entries.map((entry) => leafHash(entry.bytes)));
      await tree.append({ size: BigInt(leaves.length), root: await rootOf(leaves) });
    }
    if ((await tree.root()) !== this.head.root) {
      throw undecided("ask-mirror", "the log's entries do not hash to its checkpoint");
    }
  }

  /** @param {bigint} number */
  async entries(number) {
    const items = await this.#items("entries", number, this.head.size, 2 + ENTRY_LENGTH);
    if (items.some((item) => item[0] !== 0 || item[1] !== ENTRY_LENGTH)) {
      throw undecided("tile-length", `an entry of tile ${number} has the wrong length before it`);
    }
    return underRule("undecided", "ask-mirror", `tile ${number} of the log's entries`, () =>
      items.map((item) => readEntry(item.subarray(2))),
    );
  }

  /**
   * @param {bigint} level
   * @param {bigint} number
   */
  hashes(level, number) {
    return remembered(this.#hashTiles, `${level}/${number}`, async () => {
      const items = await this.#items(`${level}`, number, this.head.size >> (8n * level), 32);
      return items.map(toHex);
    });
  }

  /**
   * @param {Range} range A node of the tree at some size.
   * @returns {Promise<string>}
   */
  #subtreeRoot({ start, end }) {
    return remembered(this.#subtrees, `${start}-${end}`, async () => {
      const size = end - start;
      if ((size & (size - 1n)) !== 0n) {
        const middle = start + splitOf(size);
        const left = await this.#subtreeRoot({ start, end: middle });
        return nodeHash(left, await this.#subtreeRoot({ start: middle, end }));
      }
      const level = BigInt(size.toString(2).length - 1) / 8n;
      const first = start >> (8n * level);
      const tile = await this.hashes(level, first / TILE_WIDTH);
      const offset = Number(first % TILE_WIDTH);
      return rootOf(tile.slice(offset, offset + Number(size >> (8n * level))));
    });
  }

  /**
   * @param {string} level
   * @param {bigint} number
   * @param {bigint} total How many items the level has.
   * @param {number} itemLength
   */
  async #items(level, number, total, itemLength) {
    const fullWidth = Number(TILE_WIDTH);
    const width = Math.min(Number(total - number * TILE_WIDTH), fullWidth);
    const path = tilePath(level, number);
    const partial = width < fullWidth ? await this.#readFile(`${path}.p/${width}`) : null;
    const bytes = partial ?? (await this.#readFile(path));
    if (!bytes) {
      throw undecided("tile-present", `the log lacks ${path}`);
    }
    if (bytes.length !== (partial ? width : fullWidth) * itemLength) {
      throw undecided("tile-length", `${path} has the wrong length`);
    }
    return Array.from({ length: width }, (_, at) =>
      bytes.subarray(at * itemLength, (at + 1) * itemLength),
    );
  }
}

/**
 * @param {string} level
 * @param {bigint} number
 */
function tilePath(level, number) {
  const digits = `${number}`;
  const padded = digits.padStart(Math.ceil(digits.length / 3) * 3, "0");
  return `log/tile/${level}/${padded.replace(/\d{3}(?!$)/g, "x$&/")}`;
}
