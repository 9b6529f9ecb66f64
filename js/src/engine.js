// Everything that is asked of WebCrypto: SHA-256, and Ed25519 as the engine sees it.

import { fromHex, toHex, utf8 } from "./bytes.js";

// Two signatures over no bytes. The second verifies only if the check multiplies by the cofactor.
const PROBE_KEY = "f27cb81402e6860c926ff81f393d14340e41a70bc0b0195cf64a90b348cb2fc4";
const PROBE_GOOD =
  "f87a22889707d326b221b2dba4102625f99227c2febe06664c8d9409eb213e21" +
  "14fa721f414cea517e2ef278ae8ae29e0ef2b87f24fe4dec56b6d266adfdf606";
const PROBE_COFACTORED =
  "f584dd7768f82cd94dde4d245befd9da066dd83d0141f999b3726bf614dec1de" +
  "c3103c3afbd54cd17ce6d7cbf81794cc9a72cb8846cbb52fe2ff54f933074002";

/** @type {WeakSet<object>} */
const PROBED_ENGINES = new WeakSet();

/** The engine cannot make a check, so nothing is known about the input. */
export class EngineFailure extends Error {}

/** Makes sure that the engine has Ed25519, and draws the line where the formats do. */
export async function probeEngine() {
  const subtle = globalThis.crypto?.subtle;
  if (!subtle) {
    throw new EngineFailure("there is no WebCrypto here; a browser has it only on a secure page");
  }
  if (PROBED_ENGINES.has(subtle)) {
    return;
  }
  const key = fromHex(PROBE_KEY);
  const takesGood = await engineVerifies(key, fromHex(PROBE_GOOD), utf8(""));
  const takesCofactored = await engineVerifies(key, fromHex(PROBE_COFACTORED), utf8(""));
  if (!takesGood || takesCofactored) {
    throw new EngineFailure("this WebCrypto's Ed25519 is not the strict one; use another browser");
  }
  PROBED_ENGINES.add(subtle);
}

/**
 * @param {Uint8Array | string} message Text is hashed as UTF-8.
 * @returns {Promise<string>} The hash, in hex.
 */
export async function sha256(message) {
  const bytes = typeof message === "string" ? utf8(message) : message;
  const hash = await crypto.subtle.digest("SHA-256", /** @type {BufferSource} */ (bytes));
  return toHex(new Uint8Array(hash));
}

/**
 * @param {Uint8Array} publicKey
 * @param {Uint8Array} signature
 * @param {Uint8Array} message
 */
export async function engineVerifies(publicKey, signature, message) {
  try {
    const key = await crypto.subtle.importKey("raw", publicKey.slice(), "Ed25519", false, [
      "verify",
    ]);
    return await crypto.subtle.verify("Ed25519", key, signature.slice(), message.slice());
  } catch (cause) {
    throw new EngineFailure("this WebCrypto cannot check Ed25519; use a newer browser", { cause });
  }
}
