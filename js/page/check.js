// Gets the keys and the proofs that a document needs, from wherever this page is, and verifies it.

/** @import { Result, Signature, Text } from "../types.js" */

import { verify } from "../index.js";

const FETCH_SECONDS = 30;
const PROOFS_AT_ONCE = 16;

/**
 * @typedef {object} Checked
 * @property {Result} result
 * @property {string[]} notes What the verdict rests on, and what it leaves open.
 * @property {boolean} hasPolicy
 */

/**
 * It throws if the site does not answer, since the page's own keys may be out of date.
 * @param {Text} text
 * @param {string | undefined} trust
 * @param {string | undefined} policy
 * @returns {Promise<Checked>}
 */
export async function checkDocument(text, trust, policy) {
  const { host, time } = document.body.dataset;
  const hasPolicy = policy !== undefined;
  const notes = trust ? [] : ["You gave no pin, so the keys are taken on this page’s word."];
  if (host === "saved" || location.protocol === "file:") {
    const keys = document.getElementById("saved-keys")?.textContent ?? undefined;
    notes.push(
      keys
        ? `The keys are those of ${time}, and the log was not asked. A later revocation or retraction is not seen.`
        : "This copy has no keys, so it takes only an evidence file and a pin. The site’s link to save it gives one that has.",
    );
    return { result: await verify(text, { keys, trust, policy }), notes, hasPolicy };
  }
  const keys = await fetchFromSite("pith-signing-key.json");
  if (!keys) {
    throw new Error("This site has no key document. Tell its operators.");
  }
  if (host === "mirror") {
    notes.push("This is a mirror. What is newer than its last entry is not seen.");
    const result = await verify(text, { keys, trust, policy, log: fetchFromSite });
    return { result, notes, hasPolicy };
  }
  const { signatures } = await verify(text, { keys, trust });
  const proofs = await fetchProofs("log/proof", signatures);
  if (proofs.includes(null)) {
    notes.push(
      "The registry says that a signature here is not in its log, or only after its key’s cut-off.",
    );
  }
  const cosigned = hasPolicy ? await fetchProofs("log/witnessed/proof", signatures) : [];
  const found = [...proofs, ...cosigned].filter((proof) => proof !== null);
  const result = await verify(text, { keys, trust, policy, proofs: found, requireLogged: true });
  return { result, notes, hasPolicy };
}

/**
 * For each signature that one of the registry's keys did make.
 * @param {string} folder
 * @param {Signature[]} signatures
 */
async function fetchProofs(folder, signatures) {
  const genuine = signatures.filter(({ keyStatus }) => keyStatus !== null);
  const paths = genuine.map(({ sha256, fingerprint }) => `${folder}/${sha256}?key=${fingerprint}`);
  const waiting = [...new Set(paths)];
  const proofs = [];
  while (waiting.length > 0) {
    proofs.push(...(await Promise.all(waiting.splice(0, PROOFS_AT_ONCE).map(fetchFromSite))));
  }
  return proofs;
}

/**
 * Null if there is no such file. Object stores say so with 403.
 * @param {string} path
 */
async function fetchFromSite(path) {
  const url = new URL(path, location.href);
  // Tiles never change. For the rest, a cache on the way could hide a revocation.
  if (!path.includes("/tile/")) {
    url.searchParams.set("fresh", Math.random().toString(36).slice(2));
  }
  try {
    const reply = await fetch(url, { signal: AbortSignal.timeout(FETCH_SECONDS * 1000) });
    if ([403, 404, 410].includes(reply.status)) {
      return null;
    }
    if (!reply.ok) {
      throw new Error(`HTTP ${reply.status}`);
    }
    return new Uint8Array(await reply.arrayBuffer());
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : cause;
    throw new Error(`This site did not give ${url.pathname} (${why}). Try again later.`, { cause });
  }
}
