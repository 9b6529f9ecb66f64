//! Writes a file whole and synced under a temporary name, and then gives it its own.

use std::{
    fs::File,
    io::{self, ErrorKind, Write},
    path::Path,
};

use tempfile::NamedTempFile;

use crate::error::FileError;

/// Who may read a file that we write.
#[derive(Clone, Copy)]
pub enum Readers {
    Owner = 0o600,
    Everyone = 0o644,
}

/// Writes a new file durably. It never replaces one.
pub fn create(path: &Path, bytes: &[u8], readers: Readers) -> Result<(), FileError> {
    install(path, readers, false, |file| {
        written(path, file.as_file().write_all(bytes))
    })
}

/// Writes a file durably, in place of any that is there.
pub fn replace(path: &Path, bytes: &[u8], readers: Readers) -> Result<(), FileError> {
    install(path, readers, true, |file| {
        written(path, file.as_file().write_all(bytes))
    })
}

/// Has `fill` write a temporary file, which takes the name `path` once it is whole and synced.
pub fn install<E: From<FileError>>(
    path: &Path,
    readers: Readers,
    replace: bool,
    fill: impl FnOnce(&NamedTempFile) -> Result<(), E>,
) -> Result<(), E> {
    if !replace && path.exists() {
        return Err(FileError::Exists { path: path.into() }.into());
    }
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let file = written(path, NamedTempFile::new_in(folder))?;
    fill(&file)?;
    let finish = || {
        set_readers(file.as_file(), readers)?;
        file.as_file().sync_all()?;
        if replace {
            file.persist(path)?;
        } else {
            file.persist_noclobber(path)?;
        }
        File::open(folder)?.sync_all()
    };
    Ok(written(path, finish())?)
}

/// Names the file that a failed write was for.
pub fn written<T>(path: &Path, result: io::Result<T>) -> Result<T, FileError> {
    result.map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => FileError::Exists { path: path.into() },
        _ => FileError::Write {
            path: path.into(),
            cause,
        },
    })
}

#[cfg(unix)]
fn set_readers(file: &File, readers: Readers) -> io::Result<()> {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt};
    file.set_permissions(Permissions::from_mode(readers as u32))
}

/// The client library, which only reads, is built on systems that have no such permissions.
#[cfg(not(unix))]
fn set_readers(_: &File, _: Readers) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
