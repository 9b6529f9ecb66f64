//! Asks one witness to cosign (c2sp.org/tlog-witness), and believes nothing that it cannot verify.

use pith_signer_audit::internal::{Remote, RemoteError, Reply};
use pith_signer_core::{
    log::{Checkpoint, NoteKey, SignatureLine, decimal},
    witness::{AddCheckpoint, cosigned_at},
};

use crate::publish::{error::PublishError, reader::Reader};

/// Each continues a sentence that starts with the witness's name.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}; check its URL in the policy file, or ask its operator")]
    Remote(#[from] RemoteError),
    #[error(
        "does not know this log or its key ({reply}); ask its operator to add the key document's log.verifier_key"
    )]
    UnknownLog { reply: String },
    #[error(
        "has cosigned {theirs} entries, and this log has {ours}: another daemon signs from a copy of this store, or entries were lost; audit a mirror against this daemon"
    )]
    Ahead { theirs: u64, ours: u64 },
    #[error(
        "holds that this log does not extend what it has cosigned ({reply}): another daemon may sign from a copy of this store; audit a mirror against this daemon"
    )]
    Conflict { reply: String },
    #[error("sent no good cosignature by its key; check its line in the policy file")]
    NoCosignature,
    #[error("refused ({reply}); if that lasts, ask its operator")]
    Other { reply: String },
    #[error("was not asked: {0}")]
    Unasked(#[from] PublishError),
}

/// `known_size` is that of the last checkpoint which it cosigned, and is corrected if it says otherwise.
pub fn ask(
    remote: &Remote,
    key: &NoteKey,
    checkpoint: &Checkpoint,
    known_size: &mut u64,
    reader: &Reader,
) -> Result<SignatureLine, Refusal> {
    let ours = checkpoint.head().size;
    let send = |old_size: u64| -> Result<Reply, Refusal> {
        let request = AddCheckpoint {
            old_size,
            consistency: reader
                .with_store(|store| store.reader(ours).consistency(old_size, ours))?,
            checkpoint: checkpoint.clone(),
        };
        Ok(remote.post("add-checkpoint", "text/plain", request.to_string().into())?)
    };
    let old_size = ours.min(*known_size);
    let mut reply = send(old_size)?;
    if let Some(theirs) = stated_size(&reply).filter(|theirs| *theirs != old_size) {
        if theirs > ours {
            return Err(Refusal::Ahead { theirs, ours });
        }
        *known_size = theirs;
        reply = send(theirs)?;
    }
    // Witnesses differ on 403 and 404, and on 409 and 422.
    match (reply.status, reply.describe()) {
        (200, _) => {
            *known_size = ours;
            cosignature_in(&reply, key, checkpoint).ok_or(Refusal::NoCosignature)
        }
        (403 | 404, reply) => Err(Refusal::UnknownLog { reply }),
        (409 | 422, reply) => Err(Refusal::Conflict { reply }),
        (_, reply) => Err(Refusal::Other { reply }),
    }
}

fn stated_size(reply: &Reply) -> Option<u64> {
    let size = decimal(str::from_utf8(&reply.body).ok()?.trim_end());
    size.filter(|_| reply.status == 409)
}

fn cosignature_in(reply: &Reply, key: &NoteKey, checkpoint: &Checkpoint) -> Option<SignatureLine> {
    let is_good = |line: &SignatureLine| {
        let mut cosigned = checkpoint.clone();
        cosigned.add_line(line.clone());
        matches!(cosigned_at(&cosigned, key), Ok(Some(_)))
    };
    let lines = str::from_utf8(&reply.body).ok()?.lines();
    lines.filter_map(|line| line.parse().ok()).find(is_good)
}
