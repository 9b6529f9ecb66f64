// A verdict, as a visitor reads it. Nothing is shown as signed unless the whole document is valid.

/** @import { Result, Signature } from "../types.js" */
/** @import { Checked } from "./check.js" */

import { element } from "./elements.js";
import { laidOut } from "./layout.js";

const HEADLINES = {
  valid: { tone: "good", words: "Valid" },
  "not valid": { tone: "bad", words: "Not valid" },
  undecided: { tone: "unsure", words: "Undecided" },
  unreadable: { tone: "unsure", words: "Unreadable" },
};
const ONLY_A_DIGEST = { tone: "unsure", words: "Only a digest is signed; no content was checked" };
const MAX_LISTED = 50;

/**
 * @param {string} name
 * @param {Checked} checked
 */
export function reportView(name, { result, notes, hasPolicy }) {
  const isValid = result.verdict === "valid";
  // Anyone can put a real receipt among members that look like a record.
  const isOnlyADigest = isValid && result.signatures[0]?.content === null;
  const { tone, words } = isOnlyADigest ? ONLY_A_DIGEST : HEADLINES[result.verdict];
  const banner = element(
    "div",
    `verdict ${tone}`,
    element("h3", "", words),
    element("p", "", isValid ? summaryOf(name, result) : `${name}: do not rely on it.`),
    bulletList(result.problems.map(({ message }) => message)),
  );
  const remarks = titledList("Bear in mind", [...notes, ...result.warnings]);
  if (!isValid) {
    return element("div", "report", banner, remarks);
  }
  const [own, ...inner] = result.signatures.map(
    (signature) => () => signatureView(signature, hasPolicy),
  );
  return element(
    "div",
    "report",
    banner,
    titledList("Not signed: anyone could have changed these", result.notSigned.map(unsignedPart)),
    titledList("Signed by others, and not checked", result.unchecked),
    own?.() ?? null,
    inner.length > 0 ? folded(`Signatures inside: ${inner.length}`, inner) : null,
    remarks,
  );
}

/** @param {unknown} error */
export function failureView(error) {
  const message = error instanceof Error ? error.message : String(error);
  return element(
    "div",
    "verdict unsure",
    element("h3", "", "Not checked"),
    element("p", "", message),
  );
}

/**
 * @param {string} name
 * @param {Result} result
 */
function summaryOf(name, { kind, pithNumber, origin, signatures }) {
  const isLogged = signatures.every(({ logged }) => logged);
  const logging = isLogged
    ? "and it is in the log"
    : "but nothing here shows that it is in the log";
  const subject = pithNumber && signatures[0]?.content ? `${kind} for ${pithNumber}` : kind;
  return `${name}: ${origin} signed this ${subject}, ${logging}.`;
}

/** @param {string} place */
function unsignedPart(place) {
  const isBlock = /(^|\.)(receipt|signature|bundle_signature)$/.test(place);
  return isBlock ? `the times and notes in ${place}` : place;
}

/**
 * @param {Signature} signature
 * @param {boolean} hasPolicy
 */
function signatureView(signature, hasPolicy) {
  const { place, kind, keyId, keyStatus, fingerprint, loggedAt, witnessedAt, content } = signature;
  const stillCounts = keyStatus === "revoked" ? "; this was logged in time, and still counts" : "";
  const unwitnessed = hasPolicy
    ? "Your policy needs no witness"
    : "Not checked; that takes your witness policy";
  const rows = [
    ["Signed by", `${keyId} (${keyStatus}${stillCounts})`],
    ["Fingerprint", fingerprint],
    [
      "Logged",
      loggedAt ? `${readableTime(loggedAt)}, as entry ${signature.logIndex}` : "Not shown",
    ],
    ["Witnessed", witnessedAt ? `By ${readableTime(witnessedAt)}` : unwitnessed],
    ...signature.anchors.map((claim) => [
      "Anchor",
      `Claims ${"block" in claim ? `Bitcoin block ${claim.block}` : claim.calendar}; not verified`,
    ]),
    ["Digest", signature.sha256],
  ];
  const cells = rows.flatMap(([term, value]) => [
    element("dt", "", term),
    element("dd", "", value),
  ]);
  return element(
    "div",
    "signature",
    element("h3", "", place ? `The ${kind} at ${place}` : "What is signed"),
    contentView(content),
    element("dl", "", ...cells),
  );
}

/** @param {string | null} content */
function contentView(content) {
  if (content === null) {
    return element(
      "p",
      "result unsure",
      "Only a digest. Whatever it is the digest of was not checked.",
    );
  }
  const view = element("pre", "", laidOut(content));
  view.tabIndex = 0;
  return view;
}

/**
 * A bundle may have thousands, so they are made when they are asked for.
 * @param {string} title
 * @param {(() => HTMLElement)[]} makers
 */
function folded(title, makers) {
  const details = element("details", "", element("summary", "", title));
  const fill = () => makers.forEach((make) => details.append(make()));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

/**
 * @param {string} title
 * @param {string[]} items
 */
function titledList(title, items) {
  return items.length > 0 ? element("div", "", element("h3", "", title), bulletList(items)) : null;
}

/** @param {string[]} items */
function bulletList(items) {
  const shown = items.slice(0, MAX_LISTED);
  if (items.length > shown.length) {
    shown.push(`and ${items.length - shown.length} more`);
  }
  return element("ul", "", ...shown.map((item) => element("li", "", item)));
}

/** @param {string} time */
function readableTime(time) {
  return `${time.slice(0, 19).replace("T", " ")} UTC`;
}
