//! Reads files as people save them, and writes files so that a crash leaves the old or the new.

use std::{
    fs::{File, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use pith_signer_core::{key_import, private_key::Seed, text};
use zeroize::Zeroizing;

use crate::{Context, Exit, Result, fail};

/// Room for the largest document that can be signed, with its signature and indentation.
pub const MAX_FILE_BYTES: usize = 128 << 20;
const MAX_SECRET_BYTES: usize = 64 << 10;

/// Who may read a file that we write.
#[derive(Clone, Copy)]
pub enum Readers {
    Owner = 0o600,
    Everyone = 0o644,
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A path for a message.
pub fn name(path: &Path) -> String {
    if is_stdin(path) {
        "stdin".into()
    } else {
        text::printable(&path.to_string_lossy())
    }
}

/// `-` is stdin.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).or_exit(
        Exit::Usage,
        format_args!("cannot read {}", name(path)),
    )?))
}

fn read_into(path: &Path, limit: usize, bytes: &mut Vec<u8>) -> Result<()> {
    let read = open(path)?.take(limit as u64 + 1).read_to_end(bytes);
    if read.or_exit(Exit::Usage, format_args!("cannot read {}", name(path)))? > limit {
        fail!(
            Usage,
            "{} is larger than {} KiB; check that it is the right file",
            name(path),
            limit >> 10
        );
    }
    Ok(())
}

pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    read_into(path, MAX_FILE_BYTES, &mut bytes)?;
    text::decode(&bytes).or_exit(Exit::Usage, name(path))
}

fn read_secret_bytes(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    // Sized once, so that growing leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_SECRET_BYTES + 64));
    read_into(path, MAX_SECRET_BYTES, &mut bytes).map(|()| bytes)
}

/// A secret's text, without one final line ending. An empty one is refused.
pub fn read_secret(path: &Path) -> Result<Zeroizing<String>> {
    let mut secret =
        Zeroizing::new(text::decode(&read_secret_bytes(path)?).or_exit(Exit::Usage, name(path))?);
    let length = secret.strip_suffix('\n').map_or(secret.len(), |line| {
        line.strip_suffix('\r').unwrap_or(line).len()
    });
    secret.truncate(length);
    if secret.trim().is_empty() {
        fail!(Usage, "{} is empty; write the secret into it", name(path));
    }
    Ok(secret)
}

/// Reads a file that may hold a private key, with `parse`.
pub fn read_key<T>(
    path: &Path,
    parse: fn(&[u8]) -> Result<T, key_import::ImportError>,
) -> Result<T> {
    parse(&read_secret_bytes(path)?).or_exit(Exit::Usage, name(path))
}

pub fn read_private_key(path: &Path) -> Result<Seed> {
    read_key(path, key_import::private_key)
}

/// Writes a new file durably. It never replaces one.
pub fn create(path: &Path, bytes: &[u8], readers: Readers) -> Result<()> {
    install(path, readers, false, |file| {
        written(path, file.as_file().write_all(bytes))
    })
}

/// Writes a file durably, in place of any that is there.
pub fn replace(path: &Path, bytes: &[u8], readers: Readers) -> Result<()> {
    install(path, readers, true, |file| {
        written(path, file.as_file().write_all(bytes))
    })
}

/// Has `fill` write a temporary file, which takes the name `path` once it is whole and synced.
pub fn install(
    path: &Path,
    readers: Readers,
    replace: bool,
    fill: impl FnOnce(&tempfile::NamedTempFile) -> Result<()>,
) -> Result<()> {
    if !replace && path.exists() {
        return written(path, Err(ErrorKind::AlreadyExists.into()));
    }
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let file = written(path, tempfile::NamedTempFile::new_in(folder))?;
    fill(&file)?;
    let finish = || {
        file.as_file()
            .set_permissions(Permissions::from_mode(readers as u32))?;
        file.as_file().sync_all()?;
        if replace {
            file.persist(path)
        } else {
            file.persist_noclobber(path)
        }?;
        File::open(folder)?.sync_all()
    };
    written(path, finish())
}

pub fn written<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            fail!(
                Refused,
                "{} already exists; choose another name, or move it away",
                name(path)
            )
        }
        result => result.or_exit(Exit::Refused, format_args!("cannot write {}", name(path))),
    }
}
