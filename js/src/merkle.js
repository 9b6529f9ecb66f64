// The Merkle tree of RFC 6962. Hashes are in hex, and sizes and indexes are bigints.

import { fromHex, joinBytes } from "./bytes.js";
import { sha256 } from "./engine.js";

/** @typedef {{ size: bigint, root: string }} Head */
/** @typedef {{ start: bigint, end: bigint }} Range */

/** @type {Head} */
export const EMPTY_HEAD = {
  size: 0n,
  root: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
};

/** @param {Uint8Array} entry */
export function leafHash(entry) {
  return sha256(joinBytes([0], entry));
}

/**
 * @param {string} left
 * @param {string} right
 */
export function nodeHash(left, right) {
  return sha256(fromHex(`01${left}${right}`));
}

/**
 * @param {string[]} hashes The roots of subtrees in a row. All but the last have one size.
 * @returns {Promise<string>}
 */
export async function rootOf(hashes) {
  if (hashes.length <= 1) {
    return hashes[0] ?? EMPTY_HEAD.root;
  }
  const split = Number(splitOf(BigInt(hashes.length)));
  const halves = [hashes.slice(0, split), hashes.slice(split)];
  const [left, right] = await Promise.all(halves.map(rootOf));
  return nodeHash(left, right);
}

/**
 * The largest power of two below a size of at least 2.
 * @param {bigint} size
 */
export function splitOf(size) {
  return 1n << BigInt((size - 1n).toString(2).length - 1);
}

/**
 * The entries under each hash of a leaf's path, in the path's order.
 * @param {bigint} index
 * @param {bigint} size
 */
export function pathRanges(index, size) {
  /** @type {Range[]} */
  const ranges = [];
  let start = 0n;
  let end = size;
  while (end - start > 1n) {
    const middle = start + splitOf(end - start);
    if (index < middle) {
      ranges.unshift({ start: middle, end });
      end = middle;
    } else {
      ranges.unshift({ start, end: middle });
      start = middle;
    }
  }
  return ranges;
}

/**
 * The heads that a path shows, in order of size, with that of the whole tree last.
 * @param {string} leaf
 * @param {bigint} index
 * @param {string[]} path
 * @param {Head} head
 * @returns {Promise<Head[] | null>} Null unless the path takes the leaf to the head's root.
 */
export async function headsAlongPath(leaf, index, path, head) {
  const ranges = pathRanges(index, head.size);
  if (index >= head.size || ranges.length !== path.length) {
    return null;
  }
  const subtrees = ranges.map((range, step) => ({ ...range, root: path[step] }));
  subtrees.push({ start: index, end: index + 1n, root: leaf });
  subtrees.sort((left, right) => Number(left.start - right.start));
  const tree = new GrowingTree();
  const heads = [];
  for (const { start, end, root } of subtrees) {
    await tree.append({ size: end - start, root });
    heads.push({ size: end, root: await tree.root() });
  }
  return heads[heads.length - 1].root === head.root ? heads : null;
}

/**
 * @param {Head} left
 * @param {Head} right
 */
export function isSameHead(left, right) {
  return left.size === right.size && left.root === right.root;
}

/**
 * @param {Head[]} heads
 * @returns {bigint | null} A size at which two of them have different roots.
 */
export function conflictAmong(heads) {
  const roots = new Map(heads.map((head) => [head.size, head.root]));
  return heads.find((head) => roots.get(head.size) !== head.root)?.size ?? null;
}

/** A tree that keeps only the subtrees along its right edge. */
export class GrowingTree {
  /** @type {Head[]} */
  #edge = [];

  /** @param {Head} subtree A perfect one, unless it is the last. */
  async append(subtree) {
    let joined = subtree;
    while (this.#edge.at(-1)?.size === joined.size) {
      const [left] = this.#edge.splice(-1);
      joined = { size: 2n * joined.size, root: await nodeHash(left.root, joined.root) };
    }
    this.#edge.push(joined);
  }

  async root() {
    let root = null;
    for (const subtree of [...this.#edge].reverse()) {
      root = root === null ? subtree.root : await nodeHash(subtree.root, root);
    }
    return root ?? EMPTY_HEAD.root;
  }
}
