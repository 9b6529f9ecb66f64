//! The witnesses that a daemon asks, from its policy file.

use std::{path::PathBuf, time::Duration};

use pith_signer_audit::{LocalError, internal::Remote};
use pith_signer_core::{
    text::excerpt,
    witness::{PolicyError, Witness, WitnessPolicy},
};
use pith_signer_files::{self as files, FileError};

use crate::settings;

/// Room for a few post-quantum cosignatures beside the one that we use.
const MAX_REPLY_BYTES: usize = 32 << 10;

pub struct Panel {
    pub(super) policy: WitnessPolicy,
    /// Those that have a URL.
    pub(super) members: Vec<(Witness, Remote)>,
    pub(super) every: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum PanelError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{}: {cause}", files::name(path))]
    Policy { path: PathBuf, cause: PolicyError },
    #[error("{}: the witness `{}`: {cause}", files::name(path), excerpt(name))]
    Url {
        path: PathBuf,
        name: String,
        cause: LocalError,
    },
    #[error(
        "{}: the witnesses that have a URL are too few for the quorum; put each one's URL after its key",
        files::name(path)
    )]
    TooFew { path: PathBuf },
    #[error(
        "{}: `quorum none` asks for no cosignature; name a witness or a group, or remove [witnesses]",
        files::name(path)
    )]
    NoQuorum { path: PathBuf },
}

impl Panel {
    pub fn load(settings: &settings::Witnesses) -> Result<Self, PanelError> {
        let path = settings.policy_file.clone();
        let policy: WitnessPolicy = match files::read_text(&path)?.parse() {
            Ok(policy) => policy,
            Err(cause) => return Err(PanelError::Policy { path, cause }),
        };
        if !policy.needs_cosignatures() {
            return Err(PanelError::NoQuorum { path });
        }
        if !policy.could_be_met_by(|witness| witness.url.is_some()) {
            return Err(PanelError::TooFew { path });
        }
        let mut members = Vec::new();
        for witness in policy.witnesses() {
            let Some(url) = &witness.url else {
                continue;
            };
            let remote = Remote::new(url, MAX_REPLY_BYTES).map_err(|cause| PanelError::Url {
                path: path.clone(),
                name: witness.name.clone(),
                cause,
            })?;
            members.push((witness.clone(), remote));
        }
        Ok(Self {
            policy,
            members,
            every: settings.every(),
        })
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }
}
