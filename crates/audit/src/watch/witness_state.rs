//! The last checkpoint that a witness has cosigned. It belongs with the key and not with a mirror, and
//! is never made anew, since a witness that forgets could cosign two branches.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use pith_signer_core::log::Checkpoint;
use pith_signer_files::{self as files, FileError, Readers, written};

use crate::error::{Error, LocalError};

const NOTHING_YET: &str = "This witness has cosigned nothing yet.";

/// Held by the one process that may cosign with the key.
pub struct WitnessState {
    path: PathBuf,
    _lock: File,
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.to_owned();
    path.as_mut_os_string().push(suffix);
    path
}

impl WitnessState {
    /// Where it is, unless the operator says otherwise.
    pub fn beside(key_file: &Path) -> PathBuf {
        with_suffix(key_file, ".state")
    }

    /// Only for a key that has just been made.
    pub fn create(path: &Path) -> Result<(), FileError> {
        files::create(
            path,
            format!("{NOTHING_YET}\n").as_bytes(),
            Readers::Everyone,
        )
    }

    /// With its cosignature.
    pub fn read(path: &Path) -> Result<Option<Checkpoint>, Error> {
        let lost = || LocalError::WitnessState { path: path.into() };
        if !path.exists() {
            return Err(lost().into());
        }
        match files::read_text(path)?.trim() {
            NOTHING_YET => Ok(None),
            text => Ok(Some(text.parse().map_err(|_| lost())?)),
        }
    }

    pub(super) fn open(path: &Path) -> Result<(Self, Option<Checkpoint>), Error> {
        Self::read(path)?;
        // The file itself is replaced each time, and a lock would go with it.
        let lock_path = with_suffix(path, ".lock");
        let lock = written(&lock_path, File::create(&lock_path))?;
        if lock.try_lock().is_err() {
            return Err(LocalError::WitnessInUse { path: path.into() }.into());
        }
        let state = Self {
            path: path.into(),
            _lock: lock,
        };
        Ok((state, Self::read(path)?))
    }

    pub(super) fn record(&self, cosigned: &Checkpoint) -> Result<(), FileError> {
        files::replace(
            &self.path,
            cosigned.to_string().as_bytes(),
            Readers::Everyone,
        )
    }
}
