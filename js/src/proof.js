// Reads proofs that an entry is in the log.

/** @import { Text } from "../types.js" */
/** @import { Checkpoint, Signer } from "./checkpoint.js" */
/** @import { Entry } from "./entry.js" */
/** @import { History } from "./history.js" */
/** @import { Head } from "./merkle.js" */

import { unreadable } from "./broken-rule.js";
import { fromBase64, toHex } from "./bytes.js";
import { readCheckpoint, signerOf } from "./checkpoint.js";
import { readEntry } from "./entry.js";
import { headsAlongPath, leafHash } from "./merkle.js";
import { tidyLines } from "./text.js";
import { parseDecimal } from "./values.js";

const PROOF_HEADER = "c2sp.org/tlog-proof@v1";

/** @typedef {{ entry: Entry, index: bigint, path: string[], checkpoint: Checkpoint }} Proof */

/**
 * What a proof comes to under one history.
 * @typedef {object} Inclusion
 * @property {Entry} entry
 * @property {bigint} index
 * @property {Head} head
 * @property {Signer} signer
 * @property {boolean} leadsToRoot
 */

/** @typedef {Inclusion & { checkpoint: Checkpoint, heads: Head[] }} ExaminedProof */

/** @param {Text} file */
export function readProofs(file) {
  const [before, ...proofs] = tidyLines(file).join("\n").split(PROOF_HEADER);
  if (before !== "" || proofs.length === 0) {
    throw unreadable("proof-file", `it does not start with ${PROOF_HEADER}`);
  }
  return proofs.map((rest) => readProof(tidyLines(PROOF_HEADER + rest)));
}

/** @param {Text} file */
export function startsAsProof(file) {
  return tidyLines(file)[0].startsWith(PROOF_HEADER);
}

/**
 * @param {Proof} proof
 * @param {History} history
 * @returns {Promise<ExaminedProof>}
 */
export async function examineProof(proof, history) {
  const { entry, index, checkpoint } = proof;
  const heads = await headsShownBy(proof);
  return {
    entry,
    index,
    checkpoint,
    head: checkpoint.head,
    signer: await signerOf(checkpoint, history),
    leadsToRoot: heads !== null,
    heads: heads ?? [checkpoint.head],
  };
}

/**
 * @param {Proof} proof
 * @returns {Promise<Head[] | null>} Null unless it leads to its root.
 */
export async function headsShownBy({ entry, index, path, checkpoint }) {
  return headsAlongPath(await leafHash(entry.bytes), index, path, checkpoint.head);
}

/**
 * @param {string[]} lines
 * @returns {Proof}
 */
function readProof(lines) {
  const gap = lines.indexOf("");
  const entry = fromBase64(valueAfter("extra ", lines[1]));
  const index = parseDecimal(valueAfter("index ", lines[2]));
  if (lines[0] !== PROOF_HEADER || !entry || index === null || gap === -1) {
    throw unreadable("proof-form", "a proof lacks its header, entry, index or checkpoint");
  }
  return {
    entry: readEntry(entry),
    index,
    path: lines.slice(3, gap).map(readPathHash),
    checkpoint: readCheckpoint(lines.slice(gap + 1).join("\n")),
  };
}

/** @param {string} line */
function readPathHash(line) {
  const hash = fromBase64(line, 32);
  if (!hash) {
    throw unreadable("proof-form", "a line of a proof's path is not a hash");
  }
  return toHex(hash);
}

/**
 * @param {string} label
 * @param {string | undefined} line
 */
function valueAfter(label, line) {
  return line?.startsWith(label) ? line.slice(label.length) : null;
}
