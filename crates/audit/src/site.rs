//! A registry's public files, read from a URL or from a mirror's folder. None of them is trusted.

use std::{
    ffi::OsStr,
    fmt,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use pith_signer_core::{
    digest::Digest,
    log::{Checkpoint, Entry, Head, Tile, TileKind, TileReader, decode_hashes},
    text,
};
use pith_signer_files::{self as files, FileError};

use crate::{
    error::{Error, LocalError, Misbehaviour, Outage},
    web::{Fetched, Web, read_limited, size_limit},
};

pub const CHECKPOINT_PATH: &str = "log/checkpoint";
pub const WITNESSED_PATH: &str = "log/witnessed/checkpoint";

/// Reads a log's hashes from a site, and remembers them.
pub type SiteReader = TileReader<Box<dyn FnMut(Tile) -> Result<Vec<Digest>, Error> + Send>>;

/// A registry's site, or a mirror of it. Clones share their connections.
#[derive(Clone)]
pub struct Site {
    source: Source,
    past_caches: bool,
}

#[derive(Clone)]
enum Source {
    Web(Box<Web>),
    Folder(PathBuf),
}

/// Anything else is a path, whatever it holds.
pub fn is_url(location: &OsStr) -> bool {
    let scheme = location.to_str().and_then(|text| text.split_once("://"));
    scheme.is_some_and(|(scheme, _)| {
        ["http", "https"]
            .iter()
            .any(|known| scheme.eq_ignore_ascii_case(known))
    })
}

impl Site {
    /// Takes a URL or a folder: the site's root, or the place of its log, checkpoint or key document.
    /// Hosts beyond loopback are reached through the proxies that curl would use.
    pub fn at(location: impl AsRef<OsStr>) -> Result<Self, Error> {
        Self::with_ca_file(location, None)
    }

    /// As [`Site::at`], and trusts the certificates in a PEM file beside the system's.
    pub fn with_ca_file(
        location: impl AsRef<OsStr>,
        ca_file: Option<&Path>,
    ) -> Result<Self, Error> {
        let location = location.as_ref();
        if is_url(location) {
            let web = Web::new(&location.to_string_lossy(), ca_file)?;
            return Ok(Self {
                source: Source::Web(web.into()),
                past_caches: false,
            });
        }
        let folder = Path::new(location);
        if !folder.is_dir() {
            return Err(LocalError::NoSite {
                location: folder.into(),
            }
            .into());
        }
        if folder.ends_with("log") && folder.join("checkpoint").is_file() {
            return Ok(Self::in_folder(&folder.join("..")));
        }
        Ok(Self::in_folder(folder))
    }

    pub(crate) fn in_folder(root: &Path) -> Self {
        Self {
            source: Source::Folder(root.into()),
            past_caches: false,
        }
    }

    /// Refuses plain HTTP beyond loopback, on which anyone on the way could answer. Call it before
    /// you take keys from a site with no pin.
    pub fn require_authentic(&self) -> Result<(), Error> {
        match &self.source {
            Source::Web(web) if !web.is_authentic() => {
                Err(LocalError::PlainHttp { site: web.name() }.into())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_web(&self) -> bool {
        matches!(self.source, Source::Web(_))
    }

    pub(crate) fn past_caches(&self) -> Self {
        Self {
            source: self.source.clone(),
            past_caches: true,
        }
    }

    pub(crate) fn is_past_caches(&self) -> bool {
        self.past_caches
    }

    /// A file's place, for a message.
    pub(crate) fn locate(&self, path: &str) -> String {
        format!("{self}/{path}")
    }

    pub(crate) fn fetch(&self, path: &str) -> Result<Fetched, Error> {
        let limit = size_limit(path);
        let path = match &self.source {
            Source::Web(web) => return Ok(web.fetch(path, self.past_caches)?),
            Source::Folder(root) => root.join(path),
        };
        match File::open(&path).and_then(|file| read_limited(file, limit)) {
            Ok(bytes) => Ok(Fetched::Body(bytes)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Fetched::Absent),
            Err(cause) => Err(FileError::Read { path, cause }.into()),
        }
    }

    pub(crate) fn text(&self, path: &str) -> Result<String, Error> {
        match (self.fetch(path)?, &self.source) {
            (Fetched::Body(body), _) => self.decode(path, &body),
            (Fetched::Forbidden(outage), _) => Err(outage.into()),
            (_, Source::Web(web)) => Err(Outage::Absent {
                site: web.name(),
                path: path.into(),
            }
            .into()),
            (_, Source::Folder(root)) => Err(LocalError::NoMirror {
                folder: root.clone(),
                path: path.into(),
            }
            .into()),
        }
    }

    pub(crate) fn decode(&self, path: &str, body: &[u8]) -> Result<String, Error> {
        text::decode(body).map_err(|cause| {
            Misbehaviour::NotText {
                location: self.locate(path),
                cause,
            }
            .into()
        })
    }

    #[doc(hidden)]
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        let parsed = self.text(CHECKPOINT_PATH)?.parse();
        parsed.map_err(|cause| {
            Misbehaviour::Malformed {
                location: self.locate(CHECKPOINT_PATH),
                cause,
            }
            .into()
        })
    }

    /// A tile's bytes, of the right length. A partial tile may have given way to the full one.
    #[doc(hidden)]
    pub fn tile(&self, tile: Tile) -> Result<Vec<u8>, Error> {
        let full = (!tile.is_full()).then(|| tile.full());
        let mut missing = Error::from(Misbehaviour::TileMissing { tile });
        for candidate in [tile].into_iter().chain(full) {
            match self.fetch(&format!("log/{candidate}"))? {
                Fetched::Body(bytes) if bytes.len() != candidate.length() => {
                    return Err(Misbehaviour::TileLength {
                        tile: candidate,
                        length: bytes.len(),
                    }
                    .into());
                }
                Fetched::Body(mut bytes) => {
                    bytes.truncate(tile.length());
                    return Ok(bytes);
                }
                Fetched::Forbidden(outage) if candidate == tile => missing = outage.into(),
                _ => {}
            }
        }
        Err(missing)
    }

    #[doc(hidden)]
    pub fn hashes(&self, tile: Tile) -> Result<Vec<Digest>, Error> {
        Ok(decode_hashes(&self.tile(tile)?))
    }

    #[doc(hidden)]
    pub fn entries(&self, tile: Tile) -> Result<Vec<Entry>, Error> {
        decode_entries(tile, &self.tile(tile)?)
    }

    /// The entry at `index`, which is below `size`.
    #[doc(hidden)]
    pub fn entry(&self, index: u64, size: u64) -> Result<Entry, Error> {
        let tile = TileKind::Entries.holding(index, size);
        Ok(self.entries(tile)?[(index - tile.span().start) as usize])
    }

    #[doc(hidden)]
    pub fn reader(&self, size: u64) -> SiteReader {
        let site = self.clone();
        TileReader::new(size, Box::new(move |tile| site.hashes(tile)))
    }

    /// The head that the log under `head` had at `size`, from 1 up. `None` if the tiles are not its.
    #[doc(hidden)]
    pub fn prefix(&self, head: Head, size: u64) -> Result<Option<Head>, Error> {
        self.reader(head.size).proved_head(head.root, size)
    }
}

pub(crate) fn decode_entries(tile: Tile, bytes: &[u8]) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::with_capacity(tile.width as usize);
    for (entry, index) in Entry::decode_bundle(bytes).zip(tile.span()) {
        entries.push(entry.map_err(|cause| Misbehaviour::Entry { index, tile, cause })?);
    }
    Ok(entries)
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Web(web) => f.write_str(&web.name()),
            Source::Folder(root) => f.write_str(&files::name(root)),
        }
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Site({self})")
    }
}
