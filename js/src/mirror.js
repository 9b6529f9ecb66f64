// Opens a mirror of the log, through the caller's function that reads its files.

/** @import { LogReader } from "../types.js" */
/** @import { Checkpoint } from "./checkpoint.js" */
/** @import { KeyDocument } from "./keys.js" */
/** @import { ReadFile } from "./tiles.js" */

import { about, undecided, unreadable } from "./broken-rule.js";
import { readCheckpoint } from "./checkpoint.js";
import { readKeyDocument } from "./keys.js";
import { Tiles } from "./tiles.js";

export const CHECKPOINT_PATH = "log/checkpoint";
export const KEY_DOCUMENT_PATH = "pith-signing-key.json";

/** @typedef {{ readFile: ReadFile, checkpoint: Checkpoint, keys: KeyDocument, tiles: Tiles }} Mirror */

/**
 * @param {LogReader} reader
 * @returns {Promise<Mirror>}
 */
export async function openMirror(reader) {
  /** @type {ReadFile} */
  const readFile = (path) => readMirrorFile(reader, path);
  // The checkpoint is written last, so whatever is read after it is at least as new.
  const checkpointFile = await readFile(CHECKPOINT_PATH);
  const keysFile = await readFile(KEY_DOCUMENT_PATH);
  if (!checkpointFile || !keysFile) {
    throw unreadable("audit-files", `it lacks ${CHECKPOINT_PATH} or ${KEY_DOCUMENT_PATH}`);
  }
  const checkpoint = readCheckpoint(checkpointFile);
  const keys = await about("its key document", () => readKeyDocument(keysFile));
  return { readFile, checkpoint, keys, tiles: new Tiles(readFile, checkpoint.head) };
}

/**
 * A read that fails is never taken for a file that is missing.
 * @param {LogReader} reader
 * @param {string} path
 */
async function readMirrorFile(reader, path) {
  let bytes;
  try {
    bytes = await reader(path);
  } catch (error) {
    const cause = error instanceof Error ? `: ${error.message}` : "";
    throw undecided("log-open", `${path} could not be read${cause}`);
  }
  if (bytes !== null && !(bytes instanceof Uint8Array)) {
    throw undecided("log-open", `the reader gave neither a Uint8Array nor null for ${path}`);
  }
  return bytes;
}
