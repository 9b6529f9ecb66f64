//! A registry's public data, read from a URL or from a mirror's folder. None of it is trusted.

use std::{
    fmt, fs,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use pith_signer_core::{
    digest::Digest,
    history::History,
    host::is_loopback,
    key_document,
    key_entry::KEY_DOCUMENT_PATH,
    log::{Checkpoint, Entry, Head, Proof, Tile, TileKind, TileReader, decode_hashes},
    public_key::Fingerprint,
    text,
};
use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, Result, fail};
use ureq::{
    Agent,
    http::Uri,
    tls::{RootCerts, TlsConfig},
};

/// On a daemon's answer that an entry is not in the log. A static server's 404 does not have it.
pub const NOT_LOGGED_HEADER: &str = "pith-signer-not-logged";
pub const CHECKPOINT_PATH: &str = "log/checkpoint";
const MAX_BODY_BYTES: u64 = 32 << 20;

pub enum Site {
    Web {
        agent: Agent,
        root: String,
        key_document: String,
        authentic: bool,
    },
    Folder(PathBuf),
}

/// A key document, and a checkpoint that its log key has signed.
pub struct Published {
    pub document: String,
    pub history: History,
    pub checkpoint: Checkpoint,
}

pub enum Lookup {
    Found(Box<Proof>),
    NotLogged,
    /// The site is a static copy, which has no index.
    Unsupported,
}

enum Fetched {
    Body(Vec<u8>),
    Absent { not_logged: bool },
}

pub fn is_url(location: &str) -> bool {
    location.contains("://")
}

impl Site {
    /// Takes the site's root, or the location of its log, checkpoint or key document.
    pub fn at(location: &str) -> Result<Self> {
        if !is_url(location) {
            let folder = Path::new(location);
            if !folder.is_dir() {
                fail!(
                    Usage,
                    "{} is neither a folder nor a URL that starts with https://",
                    files::name(folder)
                );
            }
            let is_log = folder.ends_with("log") && folder.join("checkpoint").is_file();
            return Ok(Self::Folder(if is_log {
                folder.join("..")
            } else {
                folder.into()
            }));
        }
        let uri: Uri = location.parse().or_exit(Exit::Usage, "not a URL")?;
        let (https, local) = (
            uri.scheme_str() == Some("https"),
            uri.host().is_some_and(is_loopback),
        );
        if !https && uri.scheme_str() != Some("http") {
            fail!(Usage, "a URL starts with https:// or http://");
        }
        let given = location.trim_end_matches('/');
        let (root, key_document) = match given
            .rsplit_once('/')
            .filter(|_| uri.path().ends_with(".json"))
        {
            Some((root, _)) => (root, given.to_owned()),
            None => {
                let below = ["/log/checkpoint", "/log"]
                    .iter()
                    .filter(|_| uri.path().len() > 1);
                let root = below
                    .filter_map(|end| given.strip_suffix(end))
                    .next()
                    .unwrap_or(given);
                (root, format!("{root}/{KEY_DOCUMENT_PATH}"))
            }
        };
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(
                rustls::crypto::aws_lc_rs::default_provider(),
            ));
        // A redirect must not lead from a channel that is trusted to one that is not.
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .https_only(https)
            .max_redirects(if https { 5 } else { 0 })
            .proxy(ureq::Proxy::try_from_env().filter(|_| !local))
            .http_status_as_error(false)
            .max_idle_connections_per_host(16)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(Duration::from_secs(60)));
        Ok(Self::Web {
            agent: config.build().into(),
            root: root.into(),
            key_document,
            authentic: https || local,
        })
    }

    /// Refuses a channel that anyone on the way could answer on.
    pub fn require_authentic(&self) -> Result<()> {
        if let Self::Web {
            authentic: false,
            root,
            ..
        } = self
        {
            fail!(
                Usage,
                "keys are not taken over plain HTTP from {root}; use https://, or a saved key document"
            );
        }
        Ok(())
    }

    fn fetch(&self, path: &str) -> Result<Fetched> {
        let (agent, url) = match self {
            Self::Web {
                agent,
                key_document,
                ..
            } if path == KEY_DOCUMENT_PATH => (agent, key_document.clone()),
            Self::Web { agent, root, .. } => (agent, format!("{root}/{path}")),
            Self::Folder(root) => {
                return match fs::File::open(root.join(path)).and_then(read_limited) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {
                        Ok(Fetched::Absent { not_logged: false })
                    }
                    read => read
                        .map(Fetched::Body)
                        .or_exit(Exit::Usage, format_args!("cannot read {self}/{path}")),
                };
            }
        };
        let unreachable = format!("cannot fetch {url}");
        for pause in [50, 250, 1000] {
            let response = agent
                .get(&url)
                .call()
                .or_exit(Exit::Unreachable, &unreachable)?;
            match response.status().as_u16() {
                200 => {
                    let body = read_limited(response.into_body().into_reader());
                    return body
                        .map(Fetched::Body)
                        .or_exit(Exit::Unreachable, &unreachable);
                }
                404 => {
                    return Ok(Fetched::Absent {
                        not_logged: response.headers().contains_key(NOT_LOGGED_HEADER),
                    });
                }
                429 | 502..=504 => thread::sleep(Duration::from_millis(pause)),
                status => fail!(Unreachable, "{unreachable}: the answer was HTTP {status}"),
            }
        }
        fail!(
            Unreachable,
            "{unreachable}: the server is busy or down; try again later"
        )
    }

    fn text(&self, path: &str) -> Result<String> {
        let Fetched::Body(body) = self.fetch(path)? else {
            let exit = if matches!(self, Self::Web { .. }) {
                Exit::Unreachable
            } else {
                Exit::Usage
            };
            return Err(exit.because(format_args!(
                "{self} has no {path}; give the root of the registry's site or of a mirror"
            )));
        };
        text::decode(&body).or_exit(Exit::Refused, format_args!("{self}/{path}"))
    }

    pub fn key_document(&self) -> Result<String> {
        self.text(KEY_DOCUMENT_PATH)
    }

    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.text(CHECKPOINT_PATH)?
            .parse()
            .or_exit(Exit::Refused, format_args!("{self}/{CHECKPOINT_PATH}"))
    }

    /// The key document and the checkpoint of one moment, though the keys may change meanwhile.
    pub fn published(&self) -> Result<Published> {
        let mut document = self.key_document()?;
        let mut tries = 0;
        loop {
            let checkpoint = self.checkpoint()?;
            let before = std::mem::replace(&mut document, self.key_document()?);
            let history = key_document::read(&document)
                .or_exit(Exit::Refused, format_args!("{self}/{KEY_DOCUMENT_PATH}"))?;
            // Behind a load balancer the checkpoint may come from a replica that is a moment behind.
            let lagging = matches!(self, Self::Web { .. })
                && checkpoint.head().size <= history.last().log.size;
            tries += 1;
            if (before != document && tries < 50) || (lagging && tries < 5) {
                thread::sleep(Duration::from_millis(100));
            } else if checkpoint.is_signed_by(history.origin(), history.log_key()) {
                return Ok(Published {
                    document,
                    history,
                    checkpoint,
                });
            } else {
                fail!(
                    Refused,
                    "{self}/{CHECKPOINT_PATH} is not signed by the log key in the key document"
                );
            }
        }
    }

    /// A tile's bytes, of the right length. A partial tile may have given way to the full one.
    pub fn tile(&self, tile: Tile) -> Result<Vec<u8>> {
        for candidate in [tile, tile.full()] {
            if let Fetched::Body(mut bytes) = self.fetch(&format!("log/{candidate}"))? {
                if bytes.len() != candidate.length() {
                    fail!(
                        Refused,
                        "{candidate} has {} bytes, and should have {}",
                        bytes.len(),
                        candidate.length()
                    );
                }
                bytes.truncate(tile.length());
                return Ok(bytes);
            }
        }
        fail!(Refused, "the log is truncated: {tile} is missing")
    }

    pub fn hashes(&self, tile: Tile) -> Result<Vec<Digest>> {
        Ok(decode_hashes(&self.tile(tile)?))
    }

    pub fn entries(&self, tile: Tile) -> Result<Vec<Entry>> {
        decode_entries(tile, &self.tile(tile)?)
    }

    /// The entry at `index`, which is below `size`.
    pub fn entry(&self, index: u64, size: u64) -> Result<Entry> {
        let tile = TileKind::Entries.holding(index, size);
        Ok(self.entries(tile)?[(index - tile.span().start) as usize])
    }

    pub fn reader(&self, size: u64) -> TileReader<impl FnMut(Tile) -> Result<Vec<Digest>> + '_> {
        TileReader::new(size, |tile| self.hashes(tile))
    }

    /// The head that the log under `head` had at `size`, from 1 up. `None` if the tiles are not its.
    pub fn prefix(&self, head: Head, size: u64) -> Result<Option<Head>> {
        let (index, tile) = (size - 1, TileKind::LEAVES.holding(size - 1, head.size));
        let leaf = self.hashes(tile)?[(index - tile.span().start) as usize];
        Ok(head.prefix_through(index, leaf, &self.reader(head.size).path(index, head.size)?))
    }

    /// Asks a daemon's index for a proof.
    pub fn lookup(&self, digest: Digest, key: Option<Fingerprint>) -> Result<Lookup> {
        let path = format!(
            "log/proof/{digest}{}",
            key.map(|key| format!("?key={key}")).unwrap_or_default()
        );
        Ok(match self.fetch(&path)? {
            Fetched::Body(body) => {
                let proof = String::from_utf8_lossy(&body)
                    .parse()
                    .or_exit(Exit::Refused, format_args!("{self}/{path}"))?;
                Lookup::Found(Box::new(proof))
            }
            Fetched::Absent { not_logged: true } => Lookup::NotLogged,
            Fetched::Absent { not_logged: false } => Lookup::Unsupported,
        })
    }
}

pub(crate) fn decode_entries(tile: Tile, bytes: &[u8]) -> Result<Vec<Entry>> {
    let entries = Entry::decode_bundle(bytes).zip(tile.span());
    entries
        .map(|(entry, index)| {
            entry.or_exit(Exit::Refused, format_args!("entry {index}, in {tile}"))
        })
        .collect()
}

fn read_limited(reader: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(32 << 10);
    reader
        .take(MAX_BODY_BYTES)
        .read_to_end(&mut bytes)
        .map(|_| bytes)
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Web { root, .. } => f.write_str(root),
            Self::Folder(root) => f.write_str(&files::name(root)),
        }
    }
}
