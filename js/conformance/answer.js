// Answers one request of the conformance runner. It runs as it is in Node and in a browser.

/** @import { LogReader } from "../types.js" */

import { audit } from "../audit/audit.js";
import { compare } from "../audit/compare.js";
import { Fork } from "../audit/fork-evidence.js";
import { verify } from "../index.js";
import { BrokenRule, attempt } from "../src/broken-rule.js";
import { fromBase64, toBase64 } from "../src/bytes.js";
import { formatTime } from "../src/time.js";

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
  const commands = { verify: answerVerify, audit: answerAudit, compare: answerCompare };
  return commands[request.command](request, new Unpacker(request.files));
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

/**
 * @param {Request} request
 * @param {Unpacker} files
 */
async function answerAudit(request, files) {
  const { log = "", mirror } = request;
  const outcome = await attempt(() =>
    audit(files.folder(log), {
      keys: files.fileIfGiven(request.keys),
      trust: request.pin,
      policy: files.fileIfGiven(request.policy),
      mirror: mirror ? { reader: files.folder(mirror), paths: files.namesIn(mirror) } : undefined,
    }),
  );
  if (!(outcome instanceof BrokenRule)) {
    return {
      verdict: "sound",
      warning: outcome.hasEarlierFork,
      witnessed: formatTime(outcome.witnessedAt),
    };
  }
  const kept = outcome instanceof Fork ? [...outcome.files] : [];
  const written = kept.map(([path, bytes]) => [`${mirror}/${path}`, toBase64(bytes)]);
  return { ...answerOf(outcome, "not sound"), written: Object.fromEntries(written) };
}

/**
 * @param {Request} request
 * @param {Unpacker} files
 */
async function answerCompare(request, files) {
  const views = request.views.map((path) =>
    files.isFolder(path) ? files.folder(path) : files.file(path),
  );
  const broken = await attempt(() => compare(views, files.fileIfGiven(request.keys)));
  return broken ? answerOf(broken, "fork") : { verdict: "consistent" };
}

/**
 * @param {BrokenRule} broken
 * @param {string} word The command's own for "not valid".
 */
function answerOf({ verdict, rule, message }, word) {
  return { verdict: verdict === "not valid" ? word : verdict, problems: [{ rule, message }] };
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
