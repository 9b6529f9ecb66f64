// What a checkpoint's cosignatures come to under a policy.

/** @import { Checkpoint } from "./checkpoint.js" */
/** @import { Policy } from "./policy.js" */

import { bigEndian, utf8 } from "./bytes.js";
import { signaturesNaming } from "./checkpoint.js";
import { verifies } from "./ed25519.js";
import { MICROSECONDS_IN_SECOND, YEAR_9999, ascending } from "./time.js";

/** @typedef {{ isForged: boolean, meetsQuorum: boolean, time: bigint | null }} Cosigning */

/** @type {Cosigning} */
const FORGED_COSIGNING = { isForged: true, meetsQuorum: false, time: null };

/**
 * @param {Checkpoint} checkpoint
 * @param {Policy} policy
 * @returns {Promise<Cosigning>}
 */
export async function cosigningOf(checkpoint, policy) {
  /** @type {Map<string, bigint | undefined>} */
  const times = new Map();
  for (const [name, key] of policy.witnesses) {
    const own = [];
    for (const bytes of signaturesNaming(checkpoint, key)) {
      if (bytes.length !== 8 + 64) {
        return FORGED_COSIGNING;
      }
      const seconds = bigEndian(bytes.subarray(0, 8));
      const message = utf8(`cosignature/v1\ntime ${seconds}\n${checkpoint.body}`);
      if (!(await verifies(key.publicKey, bytes.subarray(8), message))) {
        return FORGED_COSIGNING;
      }
      own.push(seconds * MICROSECONDS_IN_SECOND);
    }
    const counted = own.filter((time) => time > 0n && time < YEAR_9999);
    times.set(name, counted.sort(ascending)[0]);
  }
  for (const [name, { threshold, members }] of policy.groups) {
    const cosigned = members.flatMap((member) => times.get(member) ?? []);
    times.set(name, cosigned.sort(ascending)[threshold - 1]);
  }
  const time = times.get(policy.quorum) ?? null;
  return { isForged: false, meetsQuorum: policy.quorum === "none" || time !== null, time };
}
