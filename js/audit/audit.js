// Audits a log, under "Auditing" in docs/log-format.md. It reads the whole log each time, and
// writes no mirror: its job is to show that the pages are enough to write an auditor from.

/** @import { LogReader, Text } from "../types.js" */
/** @import { KeyDocument, Keys } from "../src/keys.js" */
/** @import { Mirror } from "../src/mirror.js" */
/** @import { Policy } from "../src/policy.js" */

import { BrokenRule, attempt, notValid, undecided, underRule } from "../src/broken-rule.js";
import { readCheckpoint, signerOf } from "../src/checkpoint.js";
import { cosigningOf } from "../src/cosignatures.js";
import { relationOf } from "../src/history.js";
import { readIfGiven } from "../src/inputs.js";
import { readKeys } from "../src/keys.js";
import { checkListReach } from "../src/list-receipts.js";
import { CHECKPOINT_PATH, openMirror } from "../src/mirror.js";
import { replacesList } from "../src/offered-keys.js";
import { keysUnderPin, matchesPin, readPin } from "../src/pin.js";
import { checkPolicyLogs, readPolicy } from "../src/policy.js";
import { Tiles } from "../src/tiles.js";
import { auditEntries } from "./entries.js";
import { commonSize, forkBetween, holdsFork } from "./fork-evidence.js";

const WITNESSED_PATH = "log/witnessed/checkpoint";

/**
 * @typedef {object} AuditOptions
 * @property {Text | undefined} [keys]
 * @property {string | undefined} [trust]
 * @property {Text | undefined} [policy]
 * @property {{ reader: LogReader, paths: string[] } | undefined} [mirror] That of an earlier audit.
 */

/**
 * Returns if the log is sound. One that is not is thrown as not valid.
 * @param {LogReader} reader
 * @param {AuditOptions} options
 */
export async function audit(reader, options) {
  const pin = options.trust === undefined ? null : readPin(options.trust);
  const saved = await readIfGiven("the keys", options.keys, readKeys);
  const policy = await readIfGiven("the policy", options.policy, readPolicy);
  const site = await openSite(reader);
  keysUnderPin(site.keys, pin);
  const { reader: readEarlier, paths = [] } = options.mirror ?? {};
  const earlier =
    readEarlier && paths.includes(CHECKPOINT_PATH) ? await openMirror(readEarlier) : null;
  const witnessed = policy && (await attempt(() => witnessedViewOf(site, policy)));
  const audited = witnessed && !(witnessed instanceof BrokenRule) ? witnessed.view : site;
  if (earlier) {
    await checkBesideMirror(audited, earlier);
  }
  checkBesideSaved(site.keys, [earlier?.keys ?? [], saved ?? []].flat());
  const { tiles } = audited;
  if (tiles.head.size <= site.keys.history.last.head.size) {
    throw undecided("audit-reach", "the checkpoint does not reach the last statement");
  }
  checkListReach(site.keys.retractions, tiles.head.size);
  await auditEntries(tiles, site.keys);
  if (witnessed instanceof BrokenRule) {
    throw witnessed;
  }
  return {
    witnessedAt: witnessed?.time ?? null,
    hasEarlierFork: earlier !== null && (await holdsFork(earlier, paths)),
  };
}

/** @param {LogReader} reader */
async function openSite(reader) {
  const site = await attempt(() => openMirror(reader));
  if (site instanceof BrokenRule) {
    throw site.rule === "audit-files" ? site : notValid("audit-readable", site.message);
  }
  const { checkpoint, keys } = site;
  const signer = await signerOf(checkpoint, keys.history);
  if (signer === "in force") {
    return site;
  }
  const mayRecover = checkpoint.origin === keys.history.origin && keys.history.recovery !== null;
  const mayBeStale = signer === "replaced" || (signer !== "forged" && mayRecover);
  const refuse = mayBeStale ? undecided : notValid;
  throw refuse("audit-signer", "the log key in force has not signed the checkpoint");
}

/**
 * @param {Mirror} site
 * @param {Mirror} earlier
 */
async function checkBesideMirror(site, earlier) {
  const relation = relationOf(earlier.keys.history, site.keys.history);
  const isBeforeRecovery = relation === "older" && recoveriesOf(site) !== recoveriesOf(earlier);
  const size = commonSize(site, earlier);
  const root = await underRule("not valid", "audit-tiles", "the log", () =>
    site.tiles.rootAt(size),
  );
  const haveOneRoot = root === (await earlier.tiles.rootAt(size));
  if (!haveOneRoot && relation !== "unrelated" && !isBeforeRecovery) {
    throw await forkBetween("audit-mirror-fork", earlier, site);
  }
  if (relation === "fork") {
    throw await forkBetween("audit-mirror-history", earlier, site);
  }
  if (haveOneRoot && size < earlier.tiles.head.size) {
    throw notValid("audit-mirror-size", "the log is shorter than the earlier mirror");
  }
}

/** @param {Mirror} mirror */
function recoveriesOf({ keys }) {
  return keys.history.statements.filter(({ action }) => action === "recover").length;
}

/**
 * @param {KeyDocument} offered
 * @param {Keys[]} saved
 */
function checkBesideSaved(offered, saved) {
  const documents = saved.filter((keys) => keys.history !== null);
  for (const { history } of documents) {
    const relation = relationOf(history, offered.history);
    if (relation !== "may replace") {
      const refuse = relation === "older" ? undecided : notValid;
      throw refuse("audit-saved", `the site's history may not replace the saved one: ${relation}`);
    }
  }
  const kept = documents.find((keys) => !replacesList(keys, offered));
  if (kept) {
    const refuse = offered.retractions.number < kept.retractions.number ? undecided : notValid;
    throw refuse("audit-list-saved", "the site lacks retractions that were saved");
  }
  const entries = saved.filter((keys) => !keys.history).flatMap((keys) => keys.signingKeys);
  if (!entries.every((key) => matchesPin(offered, { kind: "key", hex: key.fingerprint }))) {
    throw notValid("audit-saved-entries", "a saved key was never active in the site's history");
  }
}

/**
 * The site as of its witnessed checkpoint.
 * @param {Mirror} site
 * @param {Policy} policy
 */
async function witnessedViewOf({ readFile, keys, tiles }, policy) {
  checkPolicyLogs(policy, keys.history);
  if (policy.quorum === "none") {
    return null;
  }
  const file = (await readFile(WITNESSED_PATH)) ?? "";
  const checkpoint = await underRule(
    "undecided",
    "audit-witnessed",
    "the witnessed checkpoint",
    () => readCheckpoint(file),
  );
  const { head } = checkpoint;
  const isSigned = (await signerOf(checkpoint, keys.history)) === "in force";
  if (isSigned && head.size <= tiles.head.size && !(await tiles.had(head))) {
    throw notValid("audit-witnessed-fork", "the witnessed checkpoint is of another log");
  }
  const { meetsQuorum, time } = await cosigningOf(checkpoint, policy);
  if (!isSigned || !meetsQuorum || head.size < tiles.head.size) {
    throw undecided("audit-witnessed", "no quorum is shown to have seen the whole log");
  }
  /** @type {Mirror} */
  const view = {
    readFile: (path) => readFile(path === CHECKPOINT_PATH ? WITNESSED_PATH : path),
    checkpoint,
    keys,
    tiles: new Tiles(readFile, head),
  };
  return { view, time };
}
