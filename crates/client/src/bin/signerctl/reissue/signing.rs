//! Has drafts signed, a few batches at once, and records the answers.

use std::collections::{BTreeMap, HashMap, VecDeque};

use pith_signer_client::{Error, SignRequest};
use pith_signer_core::{
    digest::Digest,
    document::{Draft, Purpose},
    history::Key,
};
use pith_signer_terminal::{Context, Exit, Failure, Result};
use tokio::task::JoinHandle;

use super::journal::Journal;
use crate::{
    daemon::{Daemon, failure},
    documents::{BATCH_BYTES, BATCH_ITEMS},
    sign::{Answers, BATCHES_IN_FLIGHT, MAX_DOCUMENT_BYTES, document_request, sign_within_limits},
};

/// The refusals that are about one document. Any other would meet the rest too, and stops the run.
const OWN_FAULTS: [&str; 5] = [
    "BAD_SIGNATURE",
    "INCONSISTENT_DOCUMENT",
    "INVALID_JSON",
    "RETRACTED",
    "TOO_LARGE",
];

/// Drafts by their names in the journal.
pub type Drafts = BTreeMap<Digest, Draft>;
/// Why each of these drafts was not signed.
pub type Refusals = HashMap<Digest, Failure>;

#[derive(Default)]
struct Batch {
    drafts: Vec<(Digest, Purpose)>,
    requests: Vec<SignRequest>,
    bytes: usize,
}

struct Sent {
    drafts: Vec<(Digest, Purpose)>,
    answers: JoinHandle<Answers>,
}

/// Afterwards each draft is in the journal or in `refusals`.
pub fn sign(
    daemon: &Daemon,
    key: &Key,
    drafts: Drafts,
    journal: &Journal,
    refusals: &mut Refusals,
) -> Result<()> {
    let mut in_flight = VecDeque::new();
    for batch in batches(drafts, key, refusals) {
        if in_flight.len() == BATCHES_IN_FLIGHT
            && let Some(sent) = in_flight.pop_front()
        {
            receive(daemon, sent, journal, refusals)?;
        }
        let call = sign_within_limits(daemon.patient.clone(), batch.requests);
        in_flight.push_back(Sent {
            drafts: batch.drafts,
            answers: daemon.runtime.spawn(call),
        });
    }
    for sent in in_flight {
        receive(daemon, sent, journal, refusals)?;
    }
    Ok(())
}

fn batches(drafts: Drafts, key: &Key, refusals: &mut Refusals) -> Vec<Batch> {
    let mut batches = Vec::new();
    let mut batch = Batch::default();
    for (name, draft) in drafts {
        let length = draft.text.len();
        if length > MAX_DOCUMENT_BYTES {
            let message = "it is larger than the limit of 16 MiB; have its builder sign its digest";
            refusals.insert(name, Exit::Refused.because(message));
            continue;
        }
        if batch.drafts.len() == BATCH_ITEMS || batch.bytes + length > BATCH_BYTES {
            batches.push(std::mem::take(&mut batch));
        }
        let mut request = document_request(draft.purpose, &draft.text);
        // After a rollover the daemon refuses, so no document gets parts by two keys.
        request.expected_key_id = key.id.to_string();
        batch.requests.push(request);
        batch.drafts.push((name, draft.purpose));
        batch.bytes += length;
    }
    batches.push(batch);
    batches.retain(|batch| !batch.drafts.is_empty());
    batches
}

fn receive(daemon: &Daemon, sent: Sent, journal: &Journal, refusals: &mut Refusals) -> Result<()> {
    let answers = daemon.runtime.block_on(sent.answers);
    let answers = answers.or_exit(Exit::Refused, "a call was lost")?;
    let mut signed = Vec::new();
    for ((name, purpose), answer) in sent.drafts.into_iter().zip(answers.map_err(stopped)?) {
        match answer {
            Ok(response) if purpose == Purpose::Receipt => signed.push((name, response.block_json)),
            Ok(response) => signed.push((name, response.document_json)),
            Err(error) if is_own_fault(&error) => {
                let message = format!("the daemon does not sign it: {}", failure(error));
                refusals.insert(name, Exit::Refused.because(message));
            }
            Err(error) => return journal.record(&signed).and(Err(stopped(error))),
        }
    }
    journal.record(&signed)
}

fn is_own_fault(error: &Error) -> bool {
    matches!(error, Error::Refused(refusal) if OWN_FAULTS.contains(&refusal.reason.as_str()))
}

fn stopped(error: Error) -> Failure {
    let failure = failure(error);
    failure.exit.because(format_args!(
        "{failure}\nNo results were written. Run the same command again to resume."
    ))
}
