//! The file `head`: the highest head that this daemon has seen, kept outside the store so that a
//! rollback shows.
//!
//! It is written after each commit and synced within a second, so it is never ahead of the store.
//! One short record is overwritten in place, which a disk does atomically, even a full one.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use pith_signer_core::{digest::Digest, log::Head};
use pith_signer_files::{self as files, FileError, Readers, name};

const FIRST_WORD: &str = "pith-signer/head/v1";
const REMEDY: &str =
    "check the store against a mirror with `signerctl log audit`, then remove the file";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seen {
    pub head: Head,
    /// The hash of the last statement.
    pub pin: Digest,
    /// The hash of the last `create` or `recover`. Only the recovery keys that it leaves in force can
    /// declare that what was seen is lost.
    pub anchor: Digest,
}

pub struct HeadFile {
    file: File,
    unsynced: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum HeadFileError {
    #[error(
        "{}, the highest head seen, cannot be read ({cause}); {REMEDY}",
        name(path)
    )]
    Unreadable {
        path: PathBuf,
        cause: Arc<io::Error>,
    },
    #[error("{}, the highest head seen, cannot be read; {REMEDY}", name(path))]
    Malformed { path: PathBuf },
    #[error(transparent)]
    NotSaved(Arc<FileError>),
    #[error("cannot write `head` in the data folder: {0}")]
    Unwritable(Arc<io::Error>),
}

impl Seen {
    /// `None` in a data folder that has seen nothing yet.
    pub fn read(path: &Path) -> Result<Option<Self>, HeadFileError> {
        let path = path.to_owned();
        match fs::read_to_string(&path) {
            Ok(text) => match Self::decode(&text) {
                Some(seen) => Ok(Some(seen)),
                None => Err(HeadFileError::Malformed { path }),
            },
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => {
                let cause = cause.into();
                Err(HeadFileError::Unreadable { path, cause })
            }
        }
    }

    pub(super) fn save(&self, path: &Path) -> Result<(), HeadFileError> {
        files::replace(path, self.encode().as_bytes(), Readers::Owner)
            .map_err(|error| HeadFileError::NotSaved(error.into()))
    }

    fn encode(&self) -> String {
        let Self { head, pin, anchor } = self;
        let Head { size, root } = head;
        format!("{FIRST_WORD} {size:020} {root} {pin} {anchor}\n")
    }

    fn decode(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split_whitespace().collect();
        let [FIRST_WORD, size, root, pin, anchor] = words[..] else {
            return None;
        };
        let head = Head {
            size: size.parse().ok()?,
            root: root.parse().ok()?,
        };
        Some(Self {
            head,
            pin: pin.parse().ok()?,
            anchor: anchor.parse().ok()?,
        })
    }
}

impl HeadFile {
    pub fn open(path: &Path, seen: Seen) -> Result<Self, HeadFileError> {
        // Overwriting a longer record, as an editor may leave, would keep its end.
        let room = seen.encode().len() as u64;
        if !fs::metadata(path).is_ok_and(|file| file.len() <= room) {
            seen.save(path)?;
        }
        let mut head_file = Self {
            file: File::options().write(true).open(path).map_err(unwritable)?,
            unsynced: false,
        };
        head_file.record(seen)?;
        Ok(head_file)
    }

    pub fn record(&mut self, seen: Seen) -> Result<(), HeadFileError> {
        self.unsynced = true;
        let record = seen.encode();
        self.file
            .write_all_at(record.as_bytes(), 0)
            .map_err(unwritable)
    }

    pub fn sync(&mut self) -> Result<(), HeadFileError> {
        if self.unsynced {
            self.file.sync_data().map_err(unwritable)?;
            self.unsynced = false;
        }
        Ok(())
    }
}

fn unwritable(error: io::Error) -> HeadFileError {
    HeadFileError::Unwritable(error.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen() -> Seen {
        Seen {
            head: Head::empty(),
            pin: Digest::of("pin"),
            anchor: Digest::of("anchor"),
        }
    }

    #[test]
    fn a_file_that_an_editor_has_indented_can_be_read_again_after_it_is_written() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, format!("    {}", seen().encode())).unwrap();
        assert_eq!(Seen::read(file.path()).unwrap(), Some(seen()));
        HeadFile::open(file.path(), seen()).unwrap();
        assert_eq!(Seen::read(file.path()).unwrap(), Some(seen()));
    }

    #[test]
    fn a_sync_that_fails_is_tried_again() {
        // This device takes any write, and cannot be synced.
        let mut head_file = HeadFile::open(Path::new("/dev/null"), seen()).unwrap();
        head_file.sync().unwrap_err();
        head_file.sync().unwrap_err();
        head_file.file = tempfile::tempfile().unwrap();
        head_file.sync().unwrap();
        assert!(!head_file.unsynced);
    }
}
