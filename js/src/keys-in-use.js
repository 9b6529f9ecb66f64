// Settles which keys are in use, and whether the log and the proofs can be used beside them.

/** @import { Log } from "./forks.js" */
/** @import { Inputs } from "./inputs.js" */
/** @import { Keys } from "./keys.js" */
/** @import { ExaminedProof } from "./proof.js" */
/** @import { Report } from "./report.js" */

import { about, undecided } from "./broken-rule.js";
import { admitLog, checkHeadsInHand } from "./forks.js";
import { checkPinAfterOffer, keysAfterOffer } from "./offered-keys.js";
import { examineProof } from "./proof.js";

/**
 * @param {Keys} saved
 * @param {Pick<Inputs, "mirror" | "pin" | "proofs">} inputs
 * @param {Report} report
 * @returns {Promise<{ keys: Keys, log: Log | null, proofs: ExaminedProof[] }>}
 */
export async function settleKeysInUse(saved, { mirror, pin, proofs }, report) {
  if (!saved.history) {
    if (mirror || proofs.length > 0) {
      report.add(undecided("log-needs-history", "a log or a proof takes a whole key document"));
    }
    return { keys: saved, log: null, proofs: [] };
  }
  let keys = saved;
  let isLogUsable = false;
  if (mirror) {
    await report.check(() =>
      about("the log", () => {
        // The newer history and its retractions stay in use even if the log is then set aside.
        keys = keysAfterOffer(saved, mirror.keys);
        checkPinAfterOffer(keys, pin);
        isLogUsable = true;
      }),
    );
  }
  const { history } = keys;
  /** @type {ExaminedProof[]} */
  const examined = [];
  for (const proof of proofs) {
    examined.push(await examineProof(proof, history));
  }
  await report.check(() => checkHeadsInHand(history, examined));
  if (!mirror || !isLogUsable) {
    return { keys, log: null, proofs: examined };
  }
  const admit = () => admitLog(mirror, history, examined, report);
  const log = await report.check(() => about("the log", admit));
  return { keys, log: log ?? null, proofs: examined };
}
