// Answers one request of the conformance runner. It runs as it is in Node and in a browser.

/** @import { LogReader } from "../types.js" */

import { verify } from "../index.js";
import { fromBase64 } from "../src/bytes.js";

/**
 * A file's bytes in base64, or a folder's files by their paths in it.
 * @typedef {string | Record<string, string>} Packed
 */

/**
 * The runner's request, with what each path holds in `files`.
 * @typedef {object} Request
 * @property {"verify" | "audit" | "compare"} command
 * @property {Record<string, Packed>} files
 * @property {string} document
 * @property {string[]} views
 * @property {string} [keys]
 * @property {string} [pin]
 * @property {string[]} [proofs]
 * @property {string} [log]
 * @property {string} [mirror]
 * @property {string} [raw]
 * @property {string} [policy]
 * @property {string[]} [anchors]
 * @property {string} [freshness]
 * @property {boolean} [require_logged]
 * @property {number} [max_age]
 * @property {string} [now]
 */

/** @typedef {{ verdict: string, written?: Record<string, string>, [member: string]: unknown }} Answer */

/**
 * @param {Request} request
 * @returns {Promise<Answer>}
 */
export async function answer(request) {
  return answerVerify(request, new Unpacker(request.files));
}

/**
 * @param {Request} request
 * @param {Unpacker} files
 */
async function answerVerify(request, files) {
  const result = await verify(files.file(request.document), {
    keys: files.fileIfGiven(request.keys),
    trust: request.pin,
    proofs: request.proofs?.map((path) => files.file(path)),
    log: request.log === undefined ? undefined : files.folder(request.log),
    requireLogged: request.require_logged,
    policy: files.fileIfGiven(request.policy),
    anchors: request.anchors?.map((path) => files.file(path)),
    raw: files.fileIfGiven(request.raw),
    maxAge: request.max_age,
    freshness: files.fileIfGiven(request.freshness),
    now: request.now,
  });
  const { signatures, problems } = result;
  // A crash is reported as undecided, and must not pass a case that expects that word.
  const hasCrashed = problems.some(({ rule }) => rule === "internal" || rule === "engine");
  return {
    verdict: hasCrashed ? "crashed" : result.verdict,
    logged: signatures.map(({ logged, loggedAt }) => loggedAt ?? logged),
    witnessed: signatures.map(({ witnessedAt }) => witnessedAt),
    anchors: signatures.flatMap(({ anchors }) => anchors),
    unchecked: result.unchecked.length,
    warning: result.warnings.length > 0,
    problems,
  };
}

class Unpacker {
  #files;

  /** @param {Record<string, Packed>} files */
  constructor(files) {
    this.#files = files;
  }

  /** @param {string} path */
  isFolder(path) {
    return typeof this.#files[path] === "object";
  }

  /** @param {string} path */
  file(path) {
    return unpack(this.#files[path]) ?? new Uint8Array();
  }

  /** @param {string | undefined} path */
  fileIfGiven(path) {
    return path === undefined ? undefined : this.file(path);
  }

  /**
   * @param {string} path
   * @returns {LogReader}
   */
  folder(path) {
    const files = new Map(Object.entries(this.#files[path]));
    return (name) => unpack(files.get(name));
  }

  /** @param {string} path */
  namesIn(path) {
    return Object.keys(this.#files[path]);
  }
}

/** @param {Packed | undefined} packed */
function unpack(packed) {
  return typeof packed === "string" ? fromBase64(packed) : null;
}
