//! An audited copy of a registry's public data, laid out so that any static web server can serve it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use pith_signer_core::{
    digest::Digest,
    history::{History, Replacement},
    key_entry::KEY_DOCUMENT_PATH,
    log::{Entry, TILE_WIDTH, Tile, TileKind},
    log_rules::Finding,
};
use pith_signer_files::{self as files, Readers, written};

use crate::{
    archive::{Archive, Divergence, Held, NoArchive, divergence},
    error::{Error, LocalError, Misbehaviour},
    evidence::{self, Side},
    markers, mirror_page,
    published::{Published, Snapshot},
    site::{CHECKPOINT_PATH, Site},
};

/// A log has at most 2^62 entries, and each level of tiles takes eight bits.
const LEVELS: u8 = 8;

pub struct Mirror {
    root: PathBuf,
    site: Site,
    lock: File,
    saved: Option<Snapshot>,
    held: Held,
    /// The index of the last marker of retractions that it holds, or 0.
    last_marker: u64,
}

impl Mirror {
    /// Makes the folder if need be.
    pub fn open(root: &Path) -> Result<Self, Error> {
        written(root, fs::create_dir_all(root.join("log")))?;
        let lock = written(root, File::open(root))?;
        if lock.try_lock().is_err() {
            return Err(LocalError::MirrorInUse {
                folder: root.into(),
            }
            .into());
        }
        let mut mirror = Self {
            root: root.into(),
            site: Site::in_folder(root),
            lock,
            saved: None,
            held: NoArchive.held(),
            last_marker: 0,
        };
        if root.join(CHECKPOINT_PATH).exists() {
            mirror.load().map_err(|cause| cause.in_mirror(root))?;
        }
        Ok(mirror)
    }

    /// As it was before this audit.
    pub fn saved_history(&self) -> Option<&History> {
        self.saved.as_ref().map(Snapshot::history)
    }

    fn load(&mut self) -> Result<(), Error> {
        let saved = self.site.snapshot()?;
        let head = saved.checkpoint.head();
        if head.size == 0 || self.site.reader(head.size).tree(head.size)?.head() != head {
            return Err(Misbehaviour::NotUnderCheckpoint { size: head.size }.into());
        }
        // The key document may be one run ahead, as it is written just before the checkpoint.
        let statements = saved.history().statements().iter();
        let statements = statements
            .filter(|signed| signed.statement.log.size < head.size)
            .count();
        let time = self.site.entry(head.size - 1, head.size)?.time;
        self.held = Held {
            head,
            time,
            statements: statements as u64,
        };
        self.last_marker = markers::last(&self.root, head.size)?;
        self.saved = Some(saved);
        Ok(())
    }

    /// Fails if the site does not extend the mirror. Both sides of a fork are kept as evidence.
    pub fn check_extended(&mut self, site: &Site, offered: &Published) -> Result<(), Error> {
        let divergence = divergence(site, offered.head(), self)?;
        let Some(saved) = &self.saved else {
            return Ok(());
        };
        let replacement = saved.history().may_become(offered.history());
        // A site from before a recovery that the mirror has accepted is stale, and not forked.
        let is_same_log = match replacement {
            Err(Replacement::Unrelated) => false,
            Err(Replacement::Older { .. }) => {
                saved.history().recoveries() == offered.history().recoveries()
            }
            _ => true,
        };
        let keep_evidence = |tiles: &[_]| {
            let saved = Side {
                checkpoint: &saved.checkpoint,
                key_document: &saved.key_document,
            };
            let offered = Side {
                checkpoint: offered.checkpoint(),
                key_document: offered.key_document(),
            };
            evidence::keep(&self.root, saved, offered, tiles)
        };
        match (divergence, replacement) {
            (Some(Divergence::Fork { index, tiles }), _) if is_same_log => {
                let evidence = keep_evidence(&tiles)?;
                let after_recovery = offered.history().recoveries() > saved.history().recoveries();
                Err(Misbehaviour::LogFork {
                    index,
                    after_recovery,
                    evidence,
                }
                .into())
            }
            (_, Err(cause @ Replacement::Fork { .. })) => {
                let evidence = Some(keep_evidence(&[])?);
                Err(Misbehaviour::HistoryFork { cause, evidence }.into())
            }
            (Some(Divergence::Truncated { held, published }), _) => {
                Err(Misbehaviour::Truncated { held, published }.into())
            }
            _ => {
                offered.key_document().check_replaces(saved.history())?;
                if self.last_marker > offered.history().retractions().list().log_index {
                    return Err(Finding::ListWithheld(self.last_marker).into());
                }
                // A recovery may give up statements, but then the log must give up their entries.
                let shared = saved.history().shared_with(offered.history());
                let mut given_up = saved.history().statements()[shared..]
                    .iter()
                    .map(|signed| signed.statement.log.size);
                match given_up.find(|index| *index < self.held.head.size) {
                    Some(index) => Err(Finding::StrayStatement(index).into()),
                    None => Ok(()),
                }
            }
        }
    }

    /// Moves the mirror on to a log whose every entry has been audited into it.
    pub fn commit(&self, published: &Published) -> Result<(), Error> {
        written(
            &self.root,
            rustix::fs::syncfs(&self.lock).map_err(Into::into),
        )?;
        let document = published.key_document().text();
        files::replace(
            &self.root.join(KEY_DOCUMENT_PATH),
            document.as_bytes(),
            Readers::Everyone,
        )?;
        let checkpoint = published.checkpoint().to_string();
        files::replace(
            &self.root.join(CHECKPOINT_PATH),
            checkpoint.as_bytes(),
            Readers::Everyone,
        )?;
        self.prune(published.head().size);
        let last_marker = published.history().retractions().list().log_index;
        markers::note(&self.root, last_marker, published.head().size)?;
        mirror_page::write(&self.root, published)
    }

    /// Drops the partial tiles of the earlier checkpoint that are full in a log of `size`.
    fn prune(&self, size: u64) {
        let kinds = (0..LEVELS).map(|level| TileKind::Hashes { level });
        for kind in kinds.chain([TileKind::Entries]) {
            let last_held = kind.count(self.held.head.size) / TILE_WIDTH;
            if let Some(full) = kind.tile(last_held, size).filter(Tile::is_full) {
                // Whatever is left behind only takes space.
                let _ = fs::remove_dir_all(self.path(full).with_extension("p"));
            }
        }
    }

    fn path(&self, tile: Tile) -> PathBuf {
        self.root.join(format!("log/{tile}"))
    }
}

impl Archive for Mirror {
    type Error = Error;

    fn held(&self) -> Held {
        self.held
    }

    fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>, Error> {
        self.site
            .hashes(tile)
            .map_err(|cause| cause.in_mirror(&self.root))
    }

    fn keep(&mut self, _: &[Entry], files: &[(Tile, Vec<u8>)]) -> Result<(), Error> {
        for (tile, bytes) in files {
            let path = self.path(*tile);
            written(&path, path.parent().map_or(Ok(()), fs::create_dir_all))?;
            written(&path, fs::write(&path, bytes))?;
        }
        Ok(())
    }
}
