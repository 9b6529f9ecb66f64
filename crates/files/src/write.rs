//! Writes a file whole and synced under a temporary name, and then gives it its own.

use std::{
    env,
    fs::{self, File, OpenOptions, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::{error::FileError, partial::partial_file, path::is_standard_stream};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Who may read a file that we write.
#[derive(Clone, Copy)]
pub enum Readers {
    Owner = 0o600,
    Everyone = 0o644,
}

/// Writes a new file durably. It never replaces one.
pub fn create(path: &Path, bytes: &[u8], readers: Readers) -> Result<(), FileError> {
    write(path, bytes, readers, false)
}

/// Writes a file durably, in place of any that is there.
pub fn replace(path: &Path, bytes: &[u8], readers: Readers) -> Result<(), FileError> {
    write(path, bytes, readers, true)
}

/// Whether an output is stdout, a pipe or a device, which is written to and never replaced.
pub fn is_stream(path: &Path) -> bool {
    let is_special = |found: fs::Metadata| !found.is_file() && !found.is_dir();
    is_stdout(path) || fs::metadata(path).is_ok_and(is_special)
}

/// Whether an output is stdout, wherever the shell has pointed that.
pub fn is_stdout(path: &Path) -> bool {
    is_standard_stream(path) || path == Path::new("/dev/stdout")
}

fn write(path: &Path, bytes: &[u8], readers: Readers, replace: bool) -> Result<(), FileError> {
    if is_stream(path) {
        return written(path, pour(&mut &*bytes, path));
    }
    let temporary = |folder: &Path| NamedTempFile::new_in(folder);
    put_in_place(path, readers, replace, temporary, |file| {
        written(path, file.as_file().write_all(bytes))
    })
}

fn pour(content: &mut impl io::Read, stream: &Path) -> io::Result<()> {
    let mut stream: Box<dyn Write> = if is_stdout(stream) {
        Box::new(io::stdout().lock())
    } else {
        Box::new(OpenOptions::new().write(true).open(stream)?)
    };
    io::copy(content, &mut stream)?;
    stream.flush()
}

/// Where a path's symbolic links lead, whether or not a file is there yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    let mut target = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !target.is_symlink() {
            return Ok(target);
        }
        let link = fs::read_link(&target)?;
        target.pop();
        target.push(link);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

/// Has `fill` write a temporary file, which takes the place of `path` once it is whole and synced.
/// A symbolic link is written through, and a stream is sent the finished file.
pub fn install<E: From<FileError>>(
    path: &Path,
    readers: Readers,
    replace: bool,
    fill: impl FnOnce(&NamedTempFile) -> Result<(), E>,
) -> Result<(), E> {
    if is_stream(path) {
        let folder = env::temp_dir();
        let file = written(&folder, partial_file(&folder))?;
        fill(&file)?;
        let poured = File::open(file.path()).and_then(|mut whole| pour(&mut whole, path));
        return Ok(written(path, poured)?);
    }
    put_in_place(path, readers, replace, partial_file, fill)
}

fn put_in_place<E: From<FileError>>(
    path: &Path,
    readers: Readers,
    replace: bool,
    temporary: fn(&Path) -> io::Result<NamedTempFile>,
    fill: impl FnOnce(&NamedTempFile) -> Result<(), E>,
) -> Result<(), E> {
    if !replace && path.exists() {
        return Err(FileError::Exists { path: path.into() }.into());
    }
    let target = written(path, link_target(path))?;
    let folder = target
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let file = written(path, temporary(folder))?;
    fill(&file)?;
    let finish = || {
        file.as_file()
            .set_permissions(Permissions::from_mode(readers as u32))?;
        file.as_file().sync_all()?;
        if replace {
            file.persist(&target)?;
        } else {
            file.persist_noclobber(&target)?;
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
