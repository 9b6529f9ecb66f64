//! The highest head that this daemon has seen, kept outside the store so that a rollback shows.
//!
//! It is written after each commit and synced within a second, so it is never ahead of the store.
//! One short record is overwritten in place, which a disk does atomically, even a full one.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::Path,
};

use pith_signer_core::{digest::Digest, log::Head};
use pith_signer_files::{self as files, Readers};

use crate::refusal::{Reason, Refusal, refuse};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seen {
    pub head: Head,
    /// The hash of the last statement.
    pub pin: Digest,
    /// The hash of the last `create` or `recover`. Only the recovery keys that it leaves in force can
    /// declare that what was seen is lost.
    pub anchor: Digest,
}

pub struct Witness {
    file: File,
    unsynced: bool,
}

impl Seen {
    fn encode(&self) -> String {
        let Self {
            head: Head { size, root },
            pin,
            anchor,
        } = self;
        format!("pith-signer/head/v1 {size:020} {root} {pin} {anchor}\n")
    }

    fn decode(text: &str) -> Option<Self> {
        let ["pith-signer/head/v1", size, root, pin, anchor] =
            text.split_whitespace().collect::<Vec<_>>()[..]
        else {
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

    /// `None` in a data folder that has seen nothing yet.
    pub fn read(path: &Path) -> Result<Option<Self>, Refusal> {
        match fs::read_to_string(path).map(|text| Self::decode(&text)) {
            Ok(Some(seen)) => Ok(Some(seen)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            unreadable => refuse!(
                StoreDamaged,
                "{}, the highest head seen, cannot be read{}; check the store against a mirror with `signerctl log audit`, then remove the file",
                path.display(),
                unreadable
                    .err()
                    .map(|error| format!(" ({error})"))
                    .unwrap_or_default()
            ),
        }
    }

    pub fn save(&self, path: &Path) -> Result<(), Refusal> {
        files::replace(path, self.encode().as_bytes(), Readers::Owner)
            .map_err(|failure| Reason::StoreUnavailable.because(failure))
    }
}

impl Witness {
    pub fn open(path: &Path, seen: Seen) -> Result<Self, Refusal> {
        if !path.exists() {
            seen.save(path)?;
        }
        let mut witness = Self {
            file: File::options().write(true).open(path).map_err(unwritable)?,
            unsynced: false,
        };
        witness.record(seen).map(|()| witness)
    }

    pub fn record(&mut self, seen: Seen) -> Result<(), Refusal> {
        self.unsynced = true;
        self.file
            .write_all_at(seen.encode().as_bytes(), 0)
            .map_err(unwritable)
    }

    pub fn sync(&mut self) -> Result<(), Refusal> {
        if std::mem::take(&mut self.unsynced) {
            self.file.sync_data().map_err(unwritable)
        } else {
            Ok(())
        }
    }
}

fn unwritable(error: io::Error) -> Refusal {
    Reason::StoreUnavailable.because(format_args!(
        "cannot write `head` in the data folder: {error}"
    ))
}
