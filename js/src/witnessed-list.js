// Finds, in a mirror's lists, the first cosigned checkpoint that covers an entry.

/** @import { Checkpoint } from "./checkpoint.js" */
/** @import { Log } from "./forks.js" */
/** @import { History } from "./history.js" */
/** @import { Policy } from "./policy.js" */
/** @import { Inclusion } from "./proof.js" */

import { notValid, underRule, unreadable } from "./broken-rule.js";
import { fromBase64 } from "./bytes.js";
import { isLogKey, isVouchedFor, readCheckpoint, signerOf } from "./checkpoint.js";
import { cosigningOf } from "./cosignatures.js";
import { leafHash } from "./merkle.js";
import { decodeText, trimAfter } from "./text.js";
import { parseDecimal } from "./values.js";

const SETTLED_PAGE_LENGTH = 256;
const RECENT_PAGE_LENGTH = 512;
const LONGEST_LIST_ITEM = 40 * 1024;

export class WitnessedList {
  #log;
  #history;
  #policy;
  /** @type {Map<string, Checkpoint[]>} */
  #pages = new Map();

  /**
   * @param {Log} log
   * @param {History} history
   * @param {Policy} policy
   */
  constructor(log, history, policy) {
    this.#log = log;
    this.#history = history;
    this.#policy = policy;
  }

  /**
   * @param {Inclusion} logged
   * @returns {Promise<bigint | null>} The entry's witnessed time, if the lists give it one.
   */
  async timeOf({ entry, index }) {
    const { tiles } = this.#log;
    for await (const checkpoint of this.#checkpoints()) {
      const { head } = checkpoint;
      if (head.size <= index || head.size > tiles.head.size) {
        continue;
      }
      const signer = await signerOf(checkpoint, this.#history);
      const { meetsQuorum, time } = await cosigningOf(checkpoint, this.#policy);
      if (!isLogKey(signer) || !meetsQuorum) {
        continue;
      }
      if (await tiles.had(head)) {
        await tiles.prove(await leafHash(entry.bytes), index, head);
        return time;
      }
      if (this.#log.isVouched && isVouchedFor(head, signer, this.#history)) {
        throw notValid("witnessed-fork", `the witnesses saw another log at size ${head.size}`);
      }
    }
    return null;
  }

  /** The checkpoints of both lists in order of size. A page is read only when it is reached. */
  async *#checkpoints() {
    // An item that is settled between the two reads is then seen twice, and not missed.
    const recent = await this.#page("recent", 0n, RECENT_PAGE_LENGTH);
    let after = 0n;
    for (;;) {
      const settled = await this.#page(`after/${after}`, after, SETTLED_PAGE_LENGTH);
      const last = settled[SETTLED_PAGE_LENGTH - 1]?.head.size ?? null;
      const beside = recent.filter(
        ({ head }) => head.size > after && head.size <= (last ?? head.size),
      );
      yield* [...settled, ...beside].sort((left, right) =>
        Number(left.head.size - right.head.size),
      );
      if (last === null || last >= this.#log.tiles.head.size) {
        return;
      }
      after = last;
    }
  }

  /**
   * @param {string} name
   * @param {bigint} after
   * @param {number} most
   */
  async #page(name, after, most) {
    const path = `log/witnessed/${name}`;
    let page = this.#pages.get(path);
    if (!page) {
      const file = (await this.#log.readFile(path)) ?? "";
      page = await underRule("undecided", "witnessed-ask", path, () =>
        readListPage(file, after, most),
      );
      this.#pages.set(path, page);
    }
    return page;
  }
}

/**
 * @param {import("../types.js").Text} file
 * @param {bigint} after
 * @param {number} most
 */
function readListPage(file, after, most) {
  const lines = decodeText(file, "list-form")
    .split("\n")
    .map((line) => trimAfter(line));
  const items = lines.filter((line) => line !== "");
  if (items.length > most) {
    throw unreadable("list-form", `it has over ${most} items`);
  }
  const page = items.map(readListItem);
  if (page.some(({ head }, at) => head.size <= (page[at - 1]?.head.size ?? after))) {
    throw unreadable("list-form", "its sizes do not increase");
  }
  return page;
}

/** @param {string} line */
function readListItem(line) {
  const [size, base64, more] = line.split(" ", 3);
  const bytes = fromBase64(base64);
  if (!bytes || bytes.length > LONGEST_LIST_ITEM || more !== undefined) {
    throw unreadable("list-form", "an item is misspelt, or too long");
  }
  const checkpoint = readCheckpoint(bytes);
  if (checkpoint.head.size !== parseDecimal(size)) {
    throw unreadable("list-form", "a checkpoint does not have the size of its line");
  }
  return checkpoint;
}
