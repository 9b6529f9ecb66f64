//! A witness (c2sp.org/tlog-witness) for the watched log alone. It cosigns only what its watcher has
//! audited, and takes the log's key from the key history.

use std::path::{Path, PathBuf};

use pith_signer_core::{
    history::CheckpointSigner,
    log::{Checkpoint, Head, NoteKey, SignatureLine},
    public_key::Signature,
    time::Time,
    witness::{AddCheckpoint, cosign},
};
use pith_signer_files::{self as files, Readers};

use super::{journal, watcher::Watcher};
use crate::{
    error::{Error, LocalError},
    other_view,
    site::Site,
};

type Sign = Box<dyn Fn(&[u8]) -> Signature>;

pub struct Cosigner {
    key: NoteKey,
    sign: Sign,
    /// Of the last checkpoint that it cosigned.
    head: Head,
    /// One that the log signed and the mirror has not reached. It may be of another branch.
    unaudited: Option<Checkpoint>,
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

fn record_in(mirror: &Path) -> PathBuf {
    mirror.join(journal::FOLDER).join("cosigned")
}

/// With its cosignature. A record that cannot be read is an error, since a witness that forgets could
/// cosign two branches.
pub fn last_cosigned(mirror: &Path) -> Result<Option<Checkpoint>, Error> {
    let path = record_in(mirror);
    if !path.exists() {
        return Ok(None);
    }
    let checkpoint = files::read_text(&path)?.parse();
    Ok(Some(checkpoint.map_err(|cause| {
        LocalError::NoCheckpoint { path, cause }
    })?))
}

fn refused(status: u16, reason: impl ToString) -> Answer {
    let reason = reason.to_string();
    Answer::Refused { status, reason }
}

impl Cosigner {
    pub fn open(watcher: &Watcher, key: NoteKey, sign: Sign) -> Result<Self, Error> {
        let last = last_cosigned(&watcher.settings.mirror)?;
        Ok(Self {
            key,
            sign,
            head: last.map_or(Head::empty(), |checkpoint| checkpoint.head()),
            unaudited: None,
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
        if let Some(refusal) = self.hold_against_log(watcher, checkpoint, now)? {
            return Ok(refusal);
        }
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
        let mut cosigned = checkpoint.without_cosignatures();
        cosigned.add_line(line.clone());
        // First, since a write that fails may have landed.
        self.head = head;
        let record = record_in(&watcher.settings.mirror);
        files::replace(&record, cosigned.to_string().as_bytes(), Readers::Everyone)?;
        Ok(Answer::Cosigned(line))
    }

    /// After each round, looks again at a checkpoint that was ahead of the mirror.
    pub fn follow_up(&mut self, watcher: &mut Watcher, now: Time) -> Result<(), Error> {
        if let Some(checkpoint) = self.unaudited.take() {
            self.hold_against_log(watcher, &checkpoint, now)?;
        }
        Ok(())
    }

    /// Gives a refusal, unless the checkpoint is one of the log that has been audited.
    fn hold_against_log(
        &mut self,
        watcher: &mut Watcher,
        checkpoint: &Checkpoint,
        now: Time,
    ) -> Result<Option<Answer>, Error> {
        let Some((report, _)) = watcher.last_sound() else {
            return Ok(Some(not_audited(watcher)));
        };
        let published = &report.published;
        let size = checkpoint.head().size;
        if checkpoint.origin() != report.origin() {
            return Ok(Some(refused(404, "this witness watches another log")));
        }
        if published.history().checkpoint_signer(checkpoint) != CheckpointSigner::KeyInForce {
            return Ok(Some(refused(403, "the log key in force did not sign this")));
        }
        if size == 0 {
            return Ok(Some(refused(422, "this log is never empty")));
        }
        if size > report.log_size() {
            self.unaudited.take_if(|held| held.head().size > size);
            self.unaudited.get_or_insert_with(|| checkpoint.clone());
            return Ok(Some(not_audited(watcher)));
        }
        let mirror = &watcher.settings.mirror;
        let own = Site::in_folder(mirror);
        match other_view::check(&own, published, checkpoint, Some(mirror)) {
            Ok(()) => Ok(None),
            Err(Error::Misbehaviour(fork)) if fork.is_fork() => {
                watcher.note_fork(&fork.into(), now)?;
                Ok(Some(refused(
                    422,
                    "this is a fork of the log that was audited",
                )))
            }
            Err(cause) => Err(cause.in_mirror(mirror)),
        }
    }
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
