//! A witness (c2sp.org/tlog-witness) for the watched log alone. It cosigns only what its watcher has
//! audited, and takes the log's key from the key history.

use std::path::Path;

use pith_signer_core::{
    history::CheckpointSigner,
    log::{Checkpoint, Head, NoteKey, SignatureLine},
    public_key::Signature,
    time::Time,
    witness::{AddCheckpoint, cosign},
};

use super::{conditions::Condition, watcher::Watcher, witness_state::WitnessState};
use crate::{error::Error, other_view, site::Site};

type Sign = Box<dyn Fn(&[u8]) -> Signature>;

pub struct Cosigner {
    key: NoteKey,
    sign: Sign,
    /// Of the last checkpoint that it cosigned.
    head: Head,
    state: WitnessState,
}

#[derive(Debug)]
pub enum Answer {
    Cosigned(SignatureLine),
    /// With the size that the request should have started from.
    Conflict(u64),
    Refused {
        status: u16,
        reason: String,
    },
}

fn refused(status: u16, reason: impl ToString) -> Answer {
    let reason = reason.to_string();
    Answer::Refused { status, reason }
}

impl Cosigner {
    pub fn open(key: NoteKey, sign: Sign, state_file: &Path) -> Result<Self, Error> {
        let (state, last) = WitnessState::open(state_file)?;
        Ok(Self {
            key,
            sign,
            head: last.map_or(Head::empty(), |checkpoint| checkpoint.head()),
            state,
        })
    }

    pub fn size(&self) -> u64 {
        self.head.size
    }

    /// Whether another round could change the answer: the log has grown, or may have a new key.
    pub fn needs_a_round(watcher: &Watcher, checkpoint: &Checkpoint) -> bool {
        let Some((report, _)) = watcher.last_sound() else {
            return true;
        };
        match report.published.history().checkpoint_signer(checkpoint) {
            CheckpointSigner::KeyInForce => checkpoint.head().size > report.log_size(),
            CheckpointSigner::Unknown => checkpoint.origin() == report.origin(),
            CheckpointSigner::ReplacedKey | CheckpointSigner::BadSignature => false,
        }
    }

    /// It fails only if something cannot be recorded, and then nothing is cosigned.
    pub fn answer(
        &mut self,
        watcher: &mut Watcher,
        request: &AddCheckpoint,
        now: Time,
    ) -> Result<Answer, Error> {
        let checkpoint = &request.checkpoint;
        let head = checkpoint.head();
        let mut cosigned = match hold_against_log(watcher, checkpoint, now)? {
            Ok(audited) => audited,
            Err(refusal) => return Ok(refusal),
        };
        if request.old_size > head.size {
            return Ok(refused(400, "the old size is above the checkpoint's"));
        }
        if request.old_size != self.head.size {
            return Ok(Answer::Conflict(self.head.size));
        }
        if !head.extends(self.head, &request.consistency) {
            let reason = "the proof does not lead from the last checkpoint that was cosigned";
            return Ok(refused(422, reason));
        }
        let line = cosign(checkpoint, &self.key, now, &self.sign);
        cosigned.add_line(line.clone());
        // First, since a write that fails may have landed.
        self.head = head;
        self.state.record(&cosigned)?;
        Ok(Answer::Cosigned(line))
    }

    /// After each round, looks again at a checkpoint that was ahead of the mirror.
    pub fn follow_up(watcher: &mut Watcher, now: Time) -> Result<(), Error> {
        let waiting = watcher.journal().memory().unaudited;
        let waiting = waiting.and_then(|(text, since)| Some((text.parse().ok()?, since)));
        // While audits fail, that is the news.
        let Some((checkpoint, since)) = waiting.filter(|_| watcher.failure().is_none()) else {
            return Ok(());
        };
        let held = hold_against_log(watcher, &checkpoint, now)?;
        let is_still_ahead = matches!(held, Err(Answer::Refused { status: 503, .. }));
        let is_overdue = now.since(since) > watcher.settings.grace;
        watcher.journal().update(|memory| {
            if !is_still_ahead {
                memory.unaudited = None;
                Condition::Withheld.clear(memory, now);
            } else if is_overdue {
                let size = checkpoint.head().size;
                let message = format!(
                    "the log has signed a checkpoint at size {size}, which its site does not reach: the site is stale, or there is another branch"
                );
                Condition::Withheld.raise(memory, now, message);
            }
        })
    }
}

/// The checkpoint with the log's own line alone, if it is of the log that has been audited.
fn hold_against_log(
    watcher: &mut Watcher,
    checkpoint: &Checkpoint,
    now: Time,
) -> Result<Result<Checkpoint, Answer>, Error> {
    let Some((report, _)) = watcher.last_sound() else {
        return Ok(Err(not_audited(watcher)));
    };
    let published = &report.published;
    let history = published.history();
    if checkpoint.origin() != report.origin() {
        return Ok(Err(refused(404, "this witness watches another log")));
    }
    if history.checkpoint_signer(checkpoint) != CheckpointSigner::KeyInForce {
        return Ok(Err(refused(403, "the log key in force did not sign this")));
    }
    let checkpoint = checkpoint.signed_only_by(history.origin(), history.log_key());
    if checkpoint.head().size > report.log_size() {
        keep_for_later(watcher, &checkpoint, now)?;
        return Ok(Err(not_audited(watcher)));
    }
    let mirror = &watcher.settings.mirror;
    let own = Site::in_folder(mirror);
    let both = [published.checkpoint(), &checkpoint];
    match other_view::check(&own, published.key_document(), both, Some(mirror)) {
        Ok(()) => Ok(Ok(checkpoint)),
        Err(Error::Misbehaviour(fork)) if fork.is_fork() => {
            watcher.note_fork(&fork.into(), now)?;
            Ok(Err(refused(
                422,
                "this is a fork of the log that was audited",
            )))
        }
        Err(cause) => Err(cause.in_mirror(mirror)),
    }
}

/// It may be of another branch. The smallest is kept, since the mirror reaches that first.
fn keep_for_later(watcher: &Watcher, checkpoint: &Checkpoint, now: Time) -> Result<(), Error> {
    watcher.journal().update(|memory| {
        let (held, _) = memory.unaudited.get_or_insert_with(|| (String::new(), now));
        let is_smaller = |held: Checkpoint| held.head().size <= checkpoint.head().size;
        if !held.parse().is_ok_and(is_smaller) {
            *held = checkpoint.to_string();
        }
    })
}

/// The cause stays with the witness's operator, since it may name their paths and hosts.
fn not_audited(watcher: &Watcher) -> Answer {
    match watcher.failure() {
        Some(Error::Misbehaviour(_)) => {
            refused(422, "the log is not sound; run `signerctl log audit` on it")
        }
        _ => refused(503, "the witness has not yet audited the log that far"),
    }
}
