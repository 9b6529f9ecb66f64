// Reads everything but the document, in the order of `order-inputs`. The first failure is the verdict.

/** @import { Options } from "../types.js" */

import { readAnchor } from "./anchor.js";
import { about, underRule } from "./broken-rule.js";
import { readKeys } from "./keys.js";
import { openMirror } from "./mirror.js";
import { keysUnderPin, readPin } from "./pin.js";
import { readPolicy } from "./policy.js";
import { readProofs } from "./proof.js";

/** @typedef {Awaited<ReturnType<typeof readInputs>>} Inputs */

/** @param {Options} options */
export async function readInputs(options) {
  const pin = options.trust === undefined ? null : readPin(options.trust);
  const keys = await readIfGiven("the keys", options.keys, readKeys);
  const saved = keys && keysUnderPin(keys, pin);
  const policy = await readIfGiven("the policy", options.policy, readPolicy);
  const proofFiles = await readEach("proof file", options.proofs, readProofs);
  const anchors = await readEach("anchor", options.anchors, readAnchor);
  const { log } = options;
  const mirror = log
    ? await underRule("undecided", "log-open", "the log", () => openMirror(log))
    : null;
  return { pin, saved, policy, proofs: proofFiles.flat(), anchors, mirror };
}

/**
 * @template File, T
 * @param {string} subject
 * @param {File | undefined} file
 * @param {(file: File) => Promise<T>} read
 */
export async function readIfGiven(subject, file, read) {
  return file === undefined ? null : about(subject, () => read(file));
}

/**
 * @template File, T
 * @param {string} subject
 * @param {readonly File[] | undefined} files
 * @param {(file: File) => T | Promise<T>} read
 */
async function readEach(subject, files, read) {
  const values = [];
  for (const [position, file] of (files ?? []).entries()) {
    values.push(await about(`${subject} ${position + 1}`, () => read(file)));
  }
  return values;
}
