//! Reads a key from a file. Any such file may hold a private key, so all are read as secrets.

use std::path::{Path, PathBuf};

use pith_signer_core::public_key::PublicKey;
use pith_signer_files::{self as files, FileError};

use crate::{
    key_import::{self, ImportError},
    private_key::Seed,
};

#[derive(Debug, thiserror::Error)]
pub enum KeyFileError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{}: {cause}", files::name(path))]
    Content { path: PathBuf, cause: ImportError },
}

pub fn read_private_key(path: &Path) -> Result<Seed, KeyFileError> {
    read(path, key_import::private_key)
}

pub fn read_public_key(path: &Path) -> Result<PublicKey, KeyFileError> {
    read(path, key_import::public_key)
}

fn read<T>(path: &Path, parse: fn(&[u8]) -> Result<T, ImportError>) -> Result<T, KeyFileError> {
    let bytes = files::read_secret_bytes(path)?;
    parse(&bytes).map_err(|cause| KeyFileError::Content {
        path: path.into(),
        cause,
    })
}
