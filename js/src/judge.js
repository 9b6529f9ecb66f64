// The way from the inputs to a verdict, in the order of docs/verdict.md.

/** @import { Options, Text } from "../types.js" */
/** @import { Evidence } from "./evidence.js" */
/** @import { Inputs } from "./inputs.js" */
/** @import { Json } from "./json.js" */
/** @import { Keys } from "./keys.js" */
/** @import { Report } from "./report.js" */
/** @import { InHand } from "./sources.js" */

import { BrokenRule, about, attempt, notValid, undecided, unreadable } from "./broken-rule.js";
import { DocumentWalk } from "./document.js";
import { probeEngine, sha256 } from "./engine.js";
import {
  EVIDENCE_WARNING,
  checkEvidenceContents,
  isEvidence,
  keysWithEvidence,
  readEvidence,
} from "./evidence.js";
import { checkFreshness } from "./freshness.js";
import { readInputs } from "./inputs.js";
import { parseJson } from "./json-parser.js";
import { settleKeysInUse } from "./keys-in-use.js";
import { ageLimitOf, checkArguments } from "./options.js";
import { describePlace } from "./place.js";
import { checkPolicyLogs } from "./policy.js";
import { pairOf } from "./retractions.js";
import { checkSignature, statedFindings } from "./signature-check.js";
import { Sources } from "./sources.js";

/**
 * Throws a broken rule that is the verdict by itself, and adds any other to the report.
 * @param {Text} text
 * @param {Options} options
 * @param {Report} report
 */
export async function judge(text, options, report) {
  checkArguments(text, options);
  await probeEngine();
  const inputs = await readInputs(options);
  const { document, saved, evidence } = await openDocument(text, inputs, report);
  const { policy, mirror } = inputs;
  const proofs = [...inputs.proofs, ...(evidence?.proofs ?? [])];
  const hasLogOrProof = mirror !== null || proofs.length > 0;
  // A list of proofs may have come out empty.
  const meansToBeStrict = hasLogOrProof || options.proofs !== undefined;
  /** @type {InHand} */
  const inHand = {
    ...(await settleKeysInUse(saved, { ...inputs, proofs }, report)),
    anchors: [...inputs.anchors, ...(evidence?.anchors ?? [])],
    policy,
    hasLogOrProof,
    requiresLogging:
      policy !== null || evidence !== null || (options.requireLogged ?? meansToBeStrict),
  };
  const { history } = inHand.keys;
  report.facts.origin = history?.origin ?? null;
  report.facts.pin = history?.last.hash ?? null;
  if (policy) {
    await report.check(() => checkPolicyLogs(policy, history));
  }
  if (evidence && history) {
    await report.check(() =>
      about("the evidence file", () => checkEvidenceContents(evidence, history)),
    );
  }
  await report.check(() => judgeAge(options, inHand, evidence));
  if (document instanceof BrokenRule) {
    throw document;
  }
  await judgeDocument(document, options.raw, inHand, report);
  judgeUnrelated(inHand, evidence, report);
}

/**
 * Takes the document out of any evidence file. That it is unreadable is returned, and not thrown,
 * since a fork among the other inputs ranks higher.
 * @param {Text} text
 * @param {Inputs} inputs
 * @param {Report} report
 * @returns {Promise<{ document: Json | BrokenRule, saved: Keys, evidence: Evidence | null }>}
 */
async function openDocument(text, { saved, pin }, report) {
  const outer = await parseDocument(text);
  if (isEvidence(outer)) {
    report.warn(EVIDENCE_WARNING);
    return about("the evidence file", async () => {
      const evidence = await readEvidence(outer);
      const keys = keysWithEvidence(evidence, saved, pin);
      return { document: await parseDocument(evidence.document), saved: keys, evidence };
    });
  }
  if (saved) {
    return { document: outer, saved, evidence: null };
  }
  throw outer instanceof BrokenRule
    ? outer
    : unreadable("options", "only an evidence file can be checked without keys");
}

/** @param {Text} text */
function parseDocument(text) {
  return attempt(() => about("the document", () => parseJson(text)));
}

/**
 * @param {Options} options
 * @param {InHand} inHand
 * @param {Evidence | null} evidence
 */
async function judgeAge(options, { keys, log }, evidence) {
  const limit = ageLimitOf(options);
  if (limit) {
    const notes = [options.freshness, evidence?.freshness, await log?.readFile("log/freshness")];
    await checkFreshness(
      notes.filter((note) => note !== undefined && note !== null),
      keys,
      limit,
    );
  }
}

/**
 * @param {Json} document
 * @param {Uint8Array | undefined} raw
 * @param {InHand} inHand
 * @param {Report} report
 */
async function judgeDocument(document, raw, inHand, report) {
  const walk = new DocumentWalk(inHand.keys.signingKeys);
  const own = await walk.visit(document, "", false);
  report.facts.kind = own.kind;
  report.facts.sha256 = own.digest;
  report.facts.pithNumber = own.pithNumber ?? null;
  report.facts.unchecked = walk.unchecked;
  report.facts.notSigned = walk.notSigned;
  walk.problems.forEach((problem) => report.add(problem));
  if (!own.stated) {
    report.add(undecided("document-own", "the document is another signer's event"));
  }
  if (raw && (await sha256(raw)) !== own.digest) {
    report.add(notValid("document-raw", "the document is not for this file"));
  }
  const sources = new Sources(inHand, new Set(walk.signatures.map(({ digest }) => digest)));
  for (const signature of walk.signatures) {
    const subject = describePlace(signature.place);
    const found = statedFindings(signature);
    const broken = await attempt(() =>
      about(subject, () => checkSignature(signature, sources, found)),
    );
    if (broken) {
      report.add(broken);
    }
    report.facts.signatures.push({ ...found, verdict: broken ? broken.verdict : "valid" });
    found.warnings.forEach((warning) => report.warn(`${subject}: ${warning}`));
  }
}

/**
 * Finds the proofs and anchors that are for none of the report's signatures.
 * @param {InHand} inHand
 * @param {Evidence | null} evidence
 * @param {Report} report
 */
function judgeUnrelated({ proofs, anchors }, evidence, report) {
  const pairs = new Set(
    report.facts.signatures.map(
      ({ fingerprint, sha256: digest }) => fingerprint && pairOf({ fingerprint, digest }),
    ),
  );
  /** @param {{ entry: import("./entry.js").Entry }} item */
  const isUnrelated = ({ entry }) => !pairs.has(pairOf(entry));
  for (const { index } of proofs.filter(isUnrelated)) {
    report.warn(`the proof of entry ${index} is for no signature in the document`);
  }
  for (const { entry } of anchors.filter(isUnrelated)) {
    report.warn(`the anchor of ${entry.digest} is for no signature in the document`);
  }
  const enclosed = evidence ? [...evidence.proofs, ...evidence.anchors] : [];
  if (report.problems.length === 0 && enclosed.some(isUnrelated)) {
    report.add(
      undecided(
        "evidence-related",
        "the evidence file has a proof or an anchor for something else",
      ),
    );
  }
}
