// Reads a checkpoint, and tells who signed it.

/** @import { Text } from "../types.js" */
/** @import { History } from "./history.js" */
/** @import { Head } from "./merkle.js" */
/** @import { VerifierKey } from "./verifier-key.js" */

import { unreadable } from "./broken-rule.js";
import { fromBase64, toHex, utf8 } from "./bytes.js";
import { verifies } from "./ed25519.js";
import { namesHead } from "./history.js";
import { joinLines, tidyLines } from "./text.js";
import { parseDecimal } from "./values.js";

const MOST_SIGNATURE_LINES = 100;

/** @typedef {{ name: string, bytes: Uint8Array }} SignatureLine */
/** @typedef {{ origin: string, head: Head, body: string, lines: SignatureLine[] }} Checkpoint */
/** @typedef {"in force" | "replaced" | "forged" | "unsigned" | "unknown"} Signer */

/**
 * @param {Text} text
 * @returns {Checkpoint}
 */
export function readCheckpoint(text) {
  const lines = tidyLines(text);
  if (lines.some((line) => /\p{Cc}/u.test(line))) {
    throw unreadable("checkpoint-control", "a checkpoint has a control character");
  }
  const gap = lines.indexOf("");
  if (gap < 1 || lines.length - gap - 1 > MOST_SIGNATURE_LINES) {
    throw unreadable("checkpoint-lines", "a checkpoint does not have 1 to 100 signature lines");
  }
  const body = lines.slice(0, gap);
  const size = parseDecimal(body[1]);
  const root = fromBase64(body[2], 32);
  if (size === null || !root) {
    throw unreadable("checkpoint-body", "a checkpoint lacks an origin, a size or a root");
  }
  return {
    origin: body[0],
    head: { size, root: toHex(root) },
    body: joinLines(body),
    lines: lines.slice(gap + 1).map(readSignatureLine),
  };
}

/**
 * @param {Checkpoint} checkpoint
 * @param {History} history
 * @returns {Promise<Signer>}
 */
export async function signerOf(checkpoint, history) {
  const key = history.logKeys.find((logKey) => signaturesNaming(checkpoint, logKey).length > 0);
  if (!key) {
    const isUnsigned = checkpoint.lines.length === 1 && checkpoint.lines[0].name === "unsigned";
    return isUnsigned ? "unsigned" : "unknown";
  }
  if (checkpoint.origin !== history.origin) {
    return "forged";
  }
  for (const signature of signaturesNaming(checkpoint, key)) {
    if (!(await verifies(key.publicKey, signature, utf8(checkpoint.body)))) {
      return "forged";
    }
  }
  return key === history.logKeys[0] ? "in force" : "replaced";
}

/** @param {Signer} signer */
export function isLogKey(signer) {
  return signer === "in force" || signer === "replaced";
}

/**
 * @param {Head} head
 * @param {Signer} signer That of the head's checkpoint.
 * @param {History} history
 */
export function isVouchedFor(head, signer, history) {
  return signer === "in force" || namesHead(history, head);
}

/**
 * The bytes after the key hash, in each line that names a key.
 * @param {Checkpoint} checkpoint
 * @param {VerifierKey} key
 */
export function signaturesNaming(checkpoint, key) {
  return checkpoint.lines
    .filter(({ name, bytes }) => name === key.name && toHex(bytes.subarray(0, 4)) === key.keyHash)
    .map(({ bytes }) => bytes.subarray(4));
}

/** @param {string} line */
function readSignatureLine(line) {
  const [dash, name, base64, more] = line.split(" ", 4);
  const bytes = fromBase64(base64);
  if (dash !== "—" || !bytes || more !== undefined) {
    throw unreadable("checkpoint-lines", "a checkpoint has a misspelt signature line");
  }
  return { name, bytes };
}
